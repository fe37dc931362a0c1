// Which list of implementations serves each function, and the extension calls that show it.
#include <ixinfer_ext.h>

#include "bert/attention.h"
#include "bert/embedding.h"
#include "bert/masked_softmax.h"
#include "bert/requantize.h"
#include "bert/viterbi.h"
#include "gemm/gemm.h"
#include "normalization/layer_norm.h"
#include "normalization/quantized_softmax.h"

using namespace cuinfer;

namespace {

struct Entry {
  std::string_view function;
  const ImplementationNames* list;
};

const std::vector<Entry>& catalog() {
  static const std::vector<Entry> entries = {
      {"cuinferEncEmbI8I", &embedding_implementations()},
      {"cuinferEncEmbI8I_M8I", &embedding_implementations()},
      {"cuinferLayernormResualI8O", &layer_norm_implementations()},
      {"cuinferLayernormResidualI8OFO", &layer_norm_implementations()},
      {"cuinferResidualBiasLnI8II8O", &layer_norm_implementations()},
      {"cuinferResidualBiasLnI8II8OF", &layer_norm_implementations()},
      {"cuinferResidualBiaslnI32II8O", &layer_norm_implementations()},
      {"cuinferResidualBiaslnI8I", &layer_norm_implementations()},
      {"cuinferResidualBiaslnI32I", &layer_norm_implementations()},
      {"cuinferArrangeEncselfQkvI8II8O", &requantize_implementations()},
      {"cuinferArrangeEncselfQkvSepI8II8O", &requantize_implementations()},
      {"cuinferArrangeAttenOutputI8II8O", &requantize_implementations()},
      {"cuinferBiasGeluI8II8O", &requantize_implementations()},
      {"cuinferCorrelationSoftmaxEncselfI8II8O", &masked_softmax_implementations()},
      {"cuinferCorrelationSoftmaxEncselfI32II8O", &masked_softmax_implementations()},
      {"cuinferFusedMultiHeadAttentionI8", &attention_implementations()},
      {"cuinferViterbiDecode", &viterbi_implementations()},
      {"cuinferCustomGemm", &gemm_implementations()},
      {"cuinferCustomGemmEx", &gemm_implementations()},
      {"cuinferLayerNorm", &layer_norm_implementations()},
      {"cuinferBiasResidualLn", &layer_norm_implementations()},
      {"cuinferDeQuantSoftmaxForwardQuant", &quantized_softmax_implementations()},
  };
  return entries;
}

const ImplementationNames& list_of(const char* function) {
  CUINFER_REQUIRE_POINTER(function);
  for (const Entry& entry : catalog()) {
    if (entry.function == function) return *entry.list;
  }
  static const ImplementationNames none;
  return none;
}

// The library's own copy of a name, which outlives the caller's.
const char* listed_name(const char* name) {
  for (const Entry& entry : catalog()) {
    if (const int index = entry.list->find(name); index >= 0) return entry.list->name(index);
  }
  fail(CUINFER_STATUS_BAD_PARAM, "no function has an implementation named %s", name);
}

}  // namespace

cuinferStatus_t cuinferExtGetImplementationCount(const char* function, int* count) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTER(count);
    *count = list_of(function).size();
  });
}

cuinferStatus_t cuinferExtGetImplementation(const char* function, int index, const char** name,
                                            int* runsHere) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTER(name);
    CUINFER_REQUIRE_POINTER(runsHere);
    const ImplementationNames& list = list_of(function);
    if (index < 0 || index >= list.size()) {
      fail(CUINFER_STATUS_BAD_PARAM, "index %d is outside the %d implementations of %s", index,
           list.size(), function);
    }
    *runsHere = list.runs_here(index);
    *name = list.name(index);
  });
}

cuinferStatus_t cuinferExtForceImplementation(const char* name) {
  return api_call([&] { thread_choice().forced = name && *name ? listed_name(name) : ""; });
}

const char* cuinferExtGetLastImplementation() { return thread_choice().last; }
