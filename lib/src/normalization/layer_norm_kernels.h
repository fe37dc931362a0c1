// Layer norm kernels. Both take the variance about the mean, so a large mean cannot cancel it.
#pragma once

#include "device/quantize.h"
#include "device/reduce.h"
#include "normalization/layer_norm.h"

namespace cuinfer {

// The work on one run of kRun columns of one row.
template <class Input, int kRun>
class LayerNormRow {
 public:
  using Real = std::conditional_t<std::is_integral_v<Input>, __half, Input>;

  using Inputs = Packet<Input, kRun>;
  using Reals = Packet<Real, kRun>;

  CUINFER_DEVICE LayerNormRow(const LayerNormProblem& problem, int row)
      : problem_(problem),
        dense_row_(int64_t{row} * problem.width),
        input_row_(problem.input_layout.plain_row_offset(row)),
        output_row_(problem.output_layout.plain_row_offset(row)) {}

  CUINFER_DEVICE Inputs input(int column) const {
    return Inputs::read(problem_.input, input_row_ + problem_.input_layout.column_offset(column));
  }
  CUINFER_DEVICE Reals residual(int column) const {
    return problem_.residual ? Reals::read(problem_.residual, dense_row_ + column) : Reals{};
  }

  CUINFER_DEVICE void combine(float (&x)[kRun], const Inputs& input, const Reals& residual,
                              int column) const {
#pragma unroll
    for (int i = 0; i < kRun; ++i) x[i] = fmaf(problem_.input_scale, input[i], residual[i]);
    add_optional(x, problem_.bias_before, column);
  }

  // The mean is a true division, so that a constant row has no deviation from it.
  CUINFER_DEVICE float mean(float sum) const { return sum / static_cast<float>(problem_.width); }
  CUINFER_DEVICE float inverse_deviation(float squares) const {
    return fast_rsqrt(mean(squares) + problem_.epsilon);
  }

  CUINFER_DEVICE void finish(float (&x)[kRun], int column, float mean,
                             float inverse_deviation) const {
    float scale[kRun];
    float y[kRun];
    read_floats_or<Real>(1, scale, problem_.scale, column);
    read_floats_or<Real>(0, y, problem_.bias, column);
#pragma unroll
    for (int i = 0; i < kRun; ++i) y[i] = fmaf((x[i] - mean) * inverse_deviation, scale[i], y[i]);

    const int64_t offset = output_row_ + problem_.output_layout.column_offset(column);
    if (problem_.output_type == Type::i8) {
      write_quantized(y, problem_.quant_scale, problem_.output, offset);
    } else if constexpr (std::is_integral_v<Input>) {
      write_floats<Real>(y, problem_.output, offset);
    } else {
      with_float_type(problem_.output_type,
                      [&](auto type) { write_floats<decltype(type)>(y, problem_.output, offset); });
    }

    if (!problem_.residual_out) return;
    if (problem_.keeps_normalized) {
      write_residual(y, column);
    } else {
      write_residual(x, column);
    }
  }

 private:
  CUINFER_DEVICE void write_residual(float (&values)[kRun], int column) const {
    add_optional(values, problem_.bias_after, column);
    write_floats<Real>(values, problem_.residual_out, dense_row_ + column);
  }

  static CUINFER_DEVICE void add_optional(float (&values)[kRun], const void* vector, int column) {
    if (!vector) return;
    const auto terms = Packet<Real, kRun>::read(vector, column);
#pragma unroll
    for (int i = 0; i < kRun; ++i) values[i] += terms[i];
  }

  const LayerNormProblem& problem_;
  int64_t dense_row_;
  int64_t input_row_;
  int64_t output_row_;
};

// kMembers threads, a warp or the block, hold a row in registers: kRuns runs of 8 columns each.
// The row is known to fill the first kWholeRuns of them.
template <class Input, int kMembers, int kRuns, int kWholeRuns>
struct LayerNormInRegisters {
  static constexpr int kThreads = 256;
  static constexpr int kBlocksPerMultiprocessor = sizeof(Input) == 4 && kRuns > 2 ? 3 : 4;
  static constexpr int kRun = 8;
  static constexpr int kRowsPerBlock = kThreads / kMembers;
  static constexpr int kSharedBytes = reduce_shared_bytes(kMembers);
  using Row = LayerNormRow<Input, kRun>;

  LayerNormProblem problem;

  static CUINFER_DEVICE int column_of(int run) {
    return (run * kMembers + (kMembers == kWarpSize ? lane_index() : thread_index())) * kRun;
  }
  CUINFER_DEVICE bool inside(int run) const {
    return run < kWholeRuns || column_of(run) < problem.width;
  }

  CUINFER_DEVICE void operator()() const {
    const int row_index = block_index() * kRowsPerBlock + thread_index() / kMembers;
    if (row_index >= problem.rows) return;
    const Row row(problem, row_index);
    const auto each_run = [&](auto visit) {
#pragma unroll
      for (int run = 0; run < kRuns; ++run) {
        if (inside(run)) visit(run, column_of(run));
      }
    };

    // All of a thread's loads are in flight at once: the compiler moves none past the barrier.
    typename Row::Inputs inputs[kRuns];
    typename Row::Reals residuals[kRuns];
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const int column = inside(run) ? column_of(run) : 0;
      inputs[run] = row.input(column);
      residuals[run] = row.residual(column);
    }
    sync_warp();

    float x[kRuns][kRun] = {};
    float sum = 0;
    each_run([&](int run, int column) {
      row.combine(x[run], inputs[run], residuals[run], column);
#pragma unroll
      for (const float value : x[run]) sum += value;
    });
    const float mean = row.mean(reduce<kMembers>(sum, Sum{}));

    float squares = 0;
    each_run([&](int run, int /*column*/) {
#pragma unroll
      for (const float value : x[run]) squares = fmaf(value - mean, value - mean, squares);
    });
    const float inverse_deviation = row.inverse_deviation(reduce<kMembers>(squares, Sum{}));

    each_run([&](int run, int column) { row.finish(x[run], column, mean, inverse_deviation); });
  }
};

// Any width and alignment: a warp reads its row three times. A thread writes only what it has just
// read for the last time, so outputs may be inputs.
template <class Input>
struct LayerNormGeneral {
  static constexpr int kThreads = 128;
  static constexpr int kBlocksPerMultiprocessor = 8;
  static constexpr int kRowsPerBlock = kThreads / kWarpSize;
  static constexpr int kSharedBytes = 0;

  LayerNormProblem problem;

  CUINFER_DEVICE void operator()() const {
    const int row_index = block_index() * kRowsPerBlock + warp_index();
    if (row_index >= problem.rows) return;
    const LayerNormRow<Input, 1> row(problem, row_index);
    const auto each_value = [&](auto visit) {
      for (int64_t next = lane_index(); next < problem.width; next += kWarpSize) {
        const int column = static_cast<int>(next);
        float x[1];
        row.combine(x, row.input(column), row.residual(column), column);
        visit(x, column);
      }
    };

    float sum = 0;
    each_value([&](float(&x)[1], int /*column*/) { sum += x[0]; });
    const float mean = row.mean(reduce<kWarpSize>(sum, Sum{}));

    float squares = 0;
    each_value(
        [&](float(&x)[1], int /*column*/) { squares = fmaf(x[0] - mean, x[0] - mean, squares); });
    const float inverse_deviation = row.inverse_deviation(reduce<kWarpSize>(squares, Sum{}));

    each_value([&](float(&x)[1], int column) { row.finish(x, column, mean, inverse_deviation); });
  }
};

}  // namespace cuinfer
