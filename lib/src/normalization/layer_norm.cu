#include "normalization/layer_norm.h"

#include "normalization/layer_norm_kernels.h"

namespace cuinfer {
namespace {

constexpr int kWidestForWarp = 1024;
constexpr int kWidestForBlock = 8192;

template <class Kernel>
void launch_rows(const LayerNormProblem& problem, cudaStream_t stream) {
  launch(Kernel{problem}, ceil_div(problem.rows, Kernel::kRowsPerBlock), Kernel::kSharedBytes,
         stream);
}

template <class Visit>
void with_input_type(Type type, Visit visit) {
  switch (type) {
    case Type::i8:
      return visit(int8_t{});
    case Type::i32:
      return visit(int32_t{});
    case Type::f16:
      return visit(__half{});
    case Type::bf16:
      return visit(__nv_bfloat16{});
    default:
      return visit(float{});
  }
}

// Launches the kernel with the fewest runs, of those listed from kRuns on, that holds a row.
template <int kMembers, int kWholeRuns, int kRuns, int... kMoreRuns>
void in_registers(const LayerNormProblem& problem, cudaStream_t stream) {
  if constexpr (sizeof...(kMoreRuns) > 0) {
    if (problem.width > kMembers * kRuns * 8) {
      return in_registers<kMembers, kRuns, kMoreRuns...>(problem, stream);
    }
  }
  with_input_type(problem.input_type, [&](auto type) {
    launch_rows<LayerNormInRegisters<decltype(type), kMembers, kRuns, kWholeRuns>>(problem, stream);
  });
}

void general(const LayerNormProblem& problem, cudaStream_t stream) {
  with_input_type(problem.input_type, [&](auto type) {
    launch_rows<LayerNormGeneral<decltype(type)>>(problem, stream);
  });
}

template <int kWidest>
const char* registers_refusal(const LayerNormProblem& p) {
  if (p.width > kWidest) return "a row does not fit its registers";
  if (p.width % 8 != 0) return "the width is not a multiple of 8";
  if (!aligned({p.input, p.residual, p.bias_before, p.scale, p.bias, p.output, p.residual_out,
                p.bias_after},
               16)) {
    return "an array is not aligned to 16 bytes";
  }
  return nullptr;
}

const char* block_refusal(const LayerNormProblem& problem) {
  return problem.width <= kWidestForWarp ? "a row fits one warp"
                                         : registers_refusal<kWidestForBlock>(problem);
}

}  // namespace

const Implementations<LayerNormProblem>& layer_norm_implementations() {
  static const Implementations<LayerNormProblem> list = {
      {"layer_norm_warp", in_registers<kWarpSize, 0, 2, 3, 4>, registers_refusal<kWidestForWarp>},
      {"layer_norm_block", in_registers<256, 0, 2, 4>, block_refusal},
      {"layer_norm_general", general},
  };
  return list;
}

}  // namespace cuinfer
