// The quantiser of the BERT and GEMM functions: Q(x; q) = floor(x * q + 0.5), within +-127.
#pragma once

#include "device/packet.h"

namespace cuinfer {

// floor(scaled + 0.5) as a float, no lower than -127. Adding 1.5 * 2^23 leaves no fraction bits, so
// an addition that rounds down is a floor, at eight times the rate of the floor instruction.
CUINFER_DEVICE float quantizer_level(float scaled) {
  constexpr float kNoFraction = 12582912.0F;
  return max_keeping_nan(add_rounding_down(scaled + 0.5F, kNoFraction) - kNoFraction, -127.0F);
}

// Q(a; 1) and Q(b; 1) as the low bytes of a word, under the two low bytes of `upper`.
CUINFER_DEVICE uint32_t quantize_pair(float a, float b, uint32_t upper = 0) {
  return pack_nearest_i8(quantizer_level(a), quantizer_level(b), upper);
}

template <int kCount>
CUINFER_DEVICE Packet<int8_t, kCount> quantized(const float (&values)[kCount], float scale) {
  Packet<int8_t, kCount> packet;
  if constexpr (kCount == 1) {
    packet.units[0] = static_cast<int8_t>(quantize_pair(values[0] * scale, 0));
  } else {
    static_assert(kCount % 4 == 0);
#pragma unroll
    for (int i = 0; i < kCount; i += 4) {
      const uint32_t upper = quantize_pair(values[i + 2] * scale, values[i + 3] * scale);
      packet.units[i / 4] = quantize_pair(values[i] * scale, values[i + 1] * scale, upper);
    }
  }
  return packet;
}

template <int kCount>
CUINFER_DEVICE void write_quantized(const float (&values)[kCount], float scale, void* array,
                                    int64_t offset) {
  quantized(values, scale).write(array, offset);
}

}  // namespace cuinfer
