#include <new>

#include "tests/argument_table.h"
#include "tests/tiny_encoder.h"

namespace cuinfer::test {

// encoder_test.cpp spoils the fields of a model.
void add_encoder_arguments(ArgumentTable& table) {
  // No size is too large for a workspace.
  const std::string forward = "tokens=0 segments?=0 lengths? workspace=large workspaceBytes?=" +
                              std::to_string(kLargeArrayBytes);
  table.add({
      {"cuinferExtCreateEncoder"},
      {"cuinferExtDestroyEncoder", "encoder?"},
      {"cuinferExtGetEncoderWorkspaceSize", "", {"seqLen=4", "batchSize!=MAX"}},
      {"cuinferExtEncoderForward", forward, {"seqLen=4", "batchSize!=MAX", "workspaceBytes=256"}},
      // Without lengths and segments, since a trace records equal calls once. A copy is its layer,
      // tensor, first sequence and count, and then its destination.
      {"cuinferExtEncoderForwardWithCopies",
       forward + " lengths=null segments=null copies=0 copyCount=1",
       {"seqLen=4", "workspaceBytes=256", "copies=-1,0", "copies=2,0", "copies=1,1,0",
        "copies=1,3,0", "copies=0,9,0", "copies=0,-1,0", "copies=0,0,-1,0", "copies=0,0,0,-1,1",
        "copies=0,0,1,1,1", "copies=0,0,1,2147483647,1", "copies=0,0,0,1,0"}},
  });
  table.add_objects({{"cuinferExtEncoder_t", "cuinferExtCreateEncoder", "cuinferExtDestroyEncoder",
                      "cuinferExtGetEncoderWorkspaceSize"}});
  static_assert(sizeof(TinyEncoder) <= kArrayBytes);
  table.builders["cuinferExtEncoderModel_t*"] = [](char* array) { new (array) TinyEncoder; };
}

}  // namespace cuinfer::test
