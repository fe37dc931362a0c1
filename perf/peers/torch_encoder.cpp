// PyTorch's fp16 encoder as a peer of `bert_encoder` and `fused_encoder`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "perf/peers/torch.h"

namespace cuinfer::perf {
namespace {

TorchRequest encoder_request(const harness::Case& test) {
  const bool is_fused = test.op->name == "fused_encoder";
  if (!is_fused && test.op->name != "bert_encoder") return {};
  std::vector<int64_t> sizes;
  for (const char* name : {"batch", "seq_len", "layers", "heads", "hidden", "features"}) {
    sizes.push_back(test.args.integer(name));
  }
  const bool skips_padding =
      is_fused && !test.args.is("lengths", "full") && !test.args.is("lengths", "whole");
  return {.shape = fmt::format("{}", fmt::join(sizes, ",")),
          .remark = skips_padding
                        ? "runs a ragged batch at its padded size, and ours skips the padding"
                        : ""};
}

}  // namespace

std::unique_ptr<Peer> make_torch_encoder_peer(const PeerSetup& setup) {
  return make_torch_peer(setup, {"PyTorch f16 encoder", "torch_encoder.py", encoder_request});
}

}  // namespace cuinfer::perf
