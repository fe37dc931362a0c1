#include "normalization/quantized_softmax.h"

#include "device/activate.h"
#include "device/reduce.h"

namespace cuinfer {
namespace {

// kMembers threads share a row and read it three times: one thread, a warp or the block.
template <int kMembers>
struct QuantizedSoftmaxKernel {
  static constexpr int kThreads = 256;
  static constexpr int kBlocksPerMultiprocessor = 4;
  static constexpr int kRowsPerBlock = kThreads / kMembers;

  QuantizedSoftmaxProblem problem;

  CUINFER_DEVICE uint8_t output_code(float value) const {
    // Far enough out to saturate with any zero point, and near enough to fit an int64.
    constexpr float kFar = 1e12F;
    const auto level =
        static_cast<int64_t>(fminf(fmaxf(rintf(value / problem.y_step), -kFar), kFar));
    const int64_t lowest = problem.y_type == Type::i8 ? -128 : 0;
    return static_cast<uint8_t>(least(greatest(level + problem.zero_point, lowest), lowest + 255));
  }

  CUINFER_DEVICE void operator()() const {
    const int64_t row = int64_t{block_index()} * kRowsPerBlock + thread_index() / kMembers;
    if (row >= problem.rows.count) return;
    const OffsetPair start = problem.rows.offset(row);
    const uint8_t* x = static_cast<const uint8_t*>(problem.x) + start.x;
    uint8_t* y = static_cast<uint8_t*>(problem.y) + start.y;
    // Only differences of codes matter, so int8 is shifted into the range of uint8.
    const int shift = problem.x_type == Type::i8 ? 0x80 : 0;
    const auto each_code = [&](auto visit) {
      for (int64_t index = thread_index() % kMembers; index < problem.members.count;
           index += kMembers) {
        const OffsetPair offset = problem.members.offset(index);
        visit(x[offset.x] ^ shift, offset.y);
      }
    };

    int largest = 0;
    each_code([&](int code, int64_t /*offset*/) { largest = greatest(largest, code); });
    largest = reduce<kMembers>(largest, Max{});
    const auto logit = [&](int code) {
      return static_cast<float>(code - largest) * problem.x_step;
    };

    float sum = 0;
    each_code([&](int code, int64_t /*offset*/) { sum += fast_exp2(logit(code) * kLog2E); });
    sum = reduce<kMembers>(sum, Sum{});

    const float normalizer = problem.logarithm ? logf(sum) : 1.0F / sum;
    each_code([&](int code, int64_t offset) {
      y[offset] = output_code(problem.logarithm ? logit(code) - normalizer
                                                : fast_exp2(logit(code) * kLog2E) * normalizer);
    });
  }
};

template <int kMembers>
void quantized_softmax(const QuantizedSoftmaxProblem& problem, cudaStream_t stream) {
  using Kernel = QuantizedSoftmaxKernel<kMembers>;
  launch(Kernel{problem}, ceil_div(problem.rows.count, Kernel::kRowsPerBlock),
         reduce_shared_bytes(kMembers), stream);
}

// A thread for each row reads well when rows are short, or lie side by side as in NCHW.
bool suits_thread(const QuantizedSoftmaxProblem& problem) {
  const AxisWalk& rows = problem.rows;
  return problem.members.count <= 8 || (rows.count >= 4096 && rows.strides[rows.rank - 1].x == 1);
}

const char* block_refusal(const QuantizedSoftmaxProblem& problem) {
  return problem.members.count <= 1024 ? "a row is short enough for one warp" : nullptr;
}

}  // namespace

const Implementations<QuantizedSoftmaxProblem>& quantized_softmax_implementations() {
  static const Implementations<QuantizedSoftmaxProblem> list = {
      {"quantized_softmax_thread", quantized_softmax<1>, nullptr, suits_thread},
      {"quantized_softmax_block", quantized_softmax<256>, block_refusal},
      {"quantized_softmax_warp", quantized_softmax<kWarpSize>},
  };
  return list;
}

}  // namespace cuinfer
