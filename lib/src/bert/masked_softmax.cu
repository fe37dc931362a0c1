#include "bert/masked_softmax.h"

#include "device/activate.h"
#include "device/quantize.h"
#include "device/reduce.h"

namespace cuinfer {
namespace {

constexpr int kSoftmaxThreads = 128;
constexpr int kLongestInRegisters = 1024;

template <class Logit, int kRun>
class SoftmaxRow {
 public:
  CUINFER_DEVICE SoftmaxRow(const MaskedSoftmaxProblem& problem, int64_t row)
      : problem_(problem),
        start_(row * problem.length),
        mask_start_(
            problem.mask ? (problem.first_row + row) / problem.rows_per_mask * problem.length : 0) {
  }

  // Dequantised logits, with -infinity for a masked key.
  CUINFER_DEVICE void read(float (&z)[kRun], int64_t key) const {
    read_floats<Logit>(z, problem_.logits, start_ + key);
    transform(z, [&](float logit) { return problem_.dequant_scale * logit; });
    if (!problem_.mask) return;
    const auto mask = Packet<Logit, kRun>::read(problem_.mask, mask_start_ + key);
#pragma unroll
    for (int i = 0; i < kRun; ++i) z[i] = mask[i] != 0 ? -INFINITY : z[i];
  }

  static CUINFER_DEVICE float weight(float z, float largest) {
    return fast_exp2((z - largest) * kLog2E);
  }

  // With every key masked the weights are NaN, which Q turns into the zeros that are wanted.
  CUINFER_DEVICE void write(float (&weights)[kRun], float inverse_sum, int64_t key) const {
    transform(weights, [&](float value) { return value * inverse_sum; });
    write_quantized(weights, problem_.quant_scale, problem_.output, start_ + key);
  }

 private:
  const MaskedSoftmaxProblem& problem_;
  int64_t start_;
  int64_t mask_start_;
};

// A warp holds a row in registers, as kRuns runs of 4 keys in each lane.
template <class Logit, int kRuns>
struct SoftmaxInRegisters {
  static constexpr int kThreads = kSoftmaxThreads;
  static constexpr int kBlocksPerMultiprocessor = 8;
  static constexpr int kRun = 4;

  MaskedSoftmaxProblem problem;

  CUINFER_DEVICE void operator()() const {
    const int64_t row_index = int64_t{block_index()} * (kThreads / kWarpSize) + warp_index();
    if (row_index >= problem.rows) return;
    const SoftmaxRow<Logit, kRun> row(problem, row_index);
    float values[kRuns][kRun] = {};
    const auto each_run = [&](auto visit) {
#pragma unroll
      for (int run = 0; run < kRuns; ++run) {
        const int key = (run * kWarpSize + lane_index()) * kRun;
        if (key < problem.length) visit(values[run], key);
      }
    };

    float largest = -INFINITY;
    each_run([&](float(&z)[kRun], int key) {
      row.read(z, key);
      largest = fmaxf(fmaxf(largest, fmaxf(z[0], z[1])), fmaxf(z[2], z[3]));
    });
    largest = reduce<kWarpSize>(largest, Max{});

    float sum = 0;
    each_run([&](float(&z)[kRun], int /*key*/) {
      transform(z, [&](float value) { return row.weight(value, largest); });
      sum += (z[0] + z[1]) + (z[2] + z[3]);
    });
    const float inverse_sum = 1.0F / reduce<kWarpSize>(sum, Sum{});

    each_run([&](float(&weights)[kRun], int key) { row.write(weights, inverse_sum, key); });
  }
};

// Any length and alignment: a warp reads its row three times.
template <class Logit>
struct SoftmaxGeneral {
  static constexpr int kThreads = kSoftmaxThreads;
  static constexpr int kBlocksPerMultiprocessor = 8;

  MaskedSoftmaxProblem problem;

  CUINFER_DEVICE void operator()() const {
    const int64_t row_index = int64_t{block_index()} * (kThreads / kWarpSize) + warp_index();
    if (row_index >= problem.rows) return;
    const SoftmaxRow<Logit, 1> row(problem, row_index);
    const auto each_key = [&](auto visit) {
      for (int64_t key = lane_index(); key < problem.length; key += kWarpSize) {
        float z[1];
        row.read(z, key);
        visit(z[0], key);
      }
    };

    float largest = -INFINITY;
    each_key([&](float z, int64_t /*key*/) { largest = fmaxf(largest, z); });
    largest = reduce<kWarpSize>(largest, Max{});

    float sum = 0;
    each_key([&](float z, int64_t /*key*/) { sum += row.weight(z, largest); });
    const float inverse_sum = 1.0F / reduce<kWarpSize>(sum, Sum{});

    each_key([&](float z, int64_t key) {
      float weights[1] = {row.weight(z, largest)};
      row.write(weights, inverse_sum, key);
    });
  }
};

template <class ForInt8, class ForInt32>
void launch_softmax(const MaskedSoftmaxProblem& problem, cudaStream_t stream) {
  const int64_t blocks = ceil_div(problem.rows, kSoftmaxThreads / kWarpSize);
  if (problem.type == Type::i8) return launch(ForInt8{problem}, blocks, 0, stream);
  launch(ForInt32{problem}, blocks, 0, stream);
}

template <int kRuns>
void in_registers(const MaskedSoftmaxProblem& problem, cudaStream_t stream) {
  constexpr int kLongest = kRuns * kWarpSize * 4;
  if constexpr (kLongest < kLongestInRegisters) {
    if (problem.length > kLongest) return in_registers<2 * kRuns>(problem, stream);
  }
  launch_softmax<SoftmaxInRegisters<int8_t, kRuns>, SoftmaxInRegisters<int32_t, kRuns>>(problem,
                                                                                        stream);
}

const char* registers_refusal(const MaskedSoftmaxProblem& problem) {
  if (problem.length > kLongestInRegisters) return "a row does not fit its registers";
  if (problem.length % 4 != 0) return "the length is not a multiple of 4";
  if (!aligned({problem.logits, problem.mask}, 4 * size_of(problem.type)) ||
      !aligned({problem.output}, 4)) {
    return "an array is not aligned to 4 elements";
  }
  return nullptr;
}

}  // namespace

const Implementations<MaskedSoftmaxProblem>& masked_softmax_implementations() {
  static const Implementations<MaskedSoftmaxProblem> list = {
      {"masked_softmax_warp", in_registers<1>, registers_refusal},
      {"masked_softmax_general", launch_softmax<SoftmaxGeneral<int8_t>, SoftmaxGeneral<int32_t>>},
  };
  return list;
}

}  // namespace cuinfer
