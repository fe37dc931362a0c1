// What the kernels that read or write a state share.
#pragma once

#include "device/quantize.h"
#include "encoder/layout.h"

namespace cuinfer {

struct RowMoments {
  float mean;
  float inverse_deviation;
};

// A row's parts, summed from the last to the first. The first kHeld wait in registers, so that
// their loads need not have landed before moments().
template <int kHeld>
class RowParts {
 public:
  CUINFER_DEVICE void load(const EncoderState& state, int row) {
    const float* parts = state.part(row, 0);
    const auto read = [&](int group) { return Part::read(parts, group * kGroupRows * 2); };
#pragma unroll
    for (int group = 0; group < kHeld; ++group) {
      held_[group] = group / 2 * 2 < state.groups() ? read(group) : Part{};  // groups are even
    }
    rest_ = {};
#pragma unroll 4
    for (int group = state.groups() - 1; group >= kHeld; --group) add(rest_, read(group));
  }

  CUINFER_DEVICE RowMoments moments(const EncoderState& state) const {
    Part total = rest_;
#pragma unroll
    for (int group = kHeld - 1; group >= 0; --group) add(total, held_[group]);
    const float mean = total[0] * state.inverse_width;
    const float variance = max_keeping_nan(fmaf(-mean, mean, total[1] * state.inverse_width), 0);
    return {mean, fast_rsqrt(variance + state.epsilon)};
  }

 private:
  using Part = Packet<float, 2>;

  static CUINFER_DEVICE void add(Part& total, const Part& part) {
    total = {{total[0] + part[0], total[1] + part[1]}};
  }

  Part held_[kHeld];
  Part rest_;
};

CUINFER_DEVICE RowMoments read_moments(const EncoderState& state, int row) {
  RowParts<16> parts;
  parts.load(state, row);
  return parts.moments(state);
}

// (sum - mean) * inverse_deviation, in one instruction.
struct alignas(8) Normalizer {
  float factor;
  float shift;

  static CUINFER_DEVICE Normalizer of(RowMoments moments) {
    return {moments.inverse_deviation, -moments.mean * moments.inverse_deviation};
  }
  CUINFER_DEVICE float operator()(float sum) const { return fmaf(sum, factor, shift); }
};

template <int kCount>
CUINFER_DEVICE Packet<int8_t, kCount> nearest_codes(const float (&values)[kCount]) {
  return quantized_by([](float value) { return value; }, values);
}

}  // namespace cuinfer
