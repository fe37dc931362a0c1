// What the kernels that read or write a state share.
#pragma once

#include "device/quantize.h"
#include "encoder/layout.h"

namespace cuinfer {

struct RowMoments {
  float mean;
  float inverse_deviation;
};

CUINFER_DEVICE RowMoments read_moments(const EncoderState& state, int row) {
  constexpr int kLoads = 16;  // in flight
  const float* parts = state.part(row, 0);
  float sum = 0;
  float squares = 0;
#pragma unroll 1
  for (int left = state.groups(); left > 0; left -= kLoads, parts += kLoads * kGroupRows * 2) {
    Packet<float, 2> loaded[kLoads] = {};
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if (i / 2 * 2 < left) loaded[i] = Packet<float, 2>::read(parts, i * kGroupRows * 2);
    }
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      sum += loaded[i][0];
      squares += loaded[i][1];
    }
  }
  const float mean = sum * state.inverse_width;
  const float variance = max_keeping_nan(fmaf(-mean, mean, squares * state.inverse_width), 0);
  return {mean, fast_rsqrt(variance + state.epsilon)};
}

// (sum - mean) * inverse_deviation, in one instruction.
struct Normalizer {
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
