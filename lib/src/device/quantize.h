// The quantiser of the BERT and GEMM functions: Q(x; q) = floor(x * q + 0.5), within +-127.
#pragma once

#include <cfloat>

#include "device/activate.h"
#include "device/packet.h"

namespace cuinfer {

// floor(scaled + 0.5) as a float, no lower than -127. Adding 1.5 * 2^23 leaves no fraction bits, so
// an addition that rounds down is a floor, at eight times the rate of the floor instruction.
CUINFER_DEVICE float quantizer_level(float scaled) {
  constexpr float kNoFraction = 12582912.0F;
  return max_keeping_nan(add_rounding_down(scaled + 0.5F, kNoFraction) - kNoFraction, -127.0F);
}

// A quantiser maps a value to a level, which packing rounds to nearest and limits to 127.
struct Quantizer {
  float scale;

  CUINFER_DEVICE float operator()(float value) const { return quantizer_level(value * scale); }
};

// Q(GELU(x); scale) in two thirds of the instructions. The coarse tanh errs by far more than the
// quantiser's own roundings, so those are left to packing. Where GELU(x) is x itself a result can
// be a true tie; one unit more in the scale's last place sends it upwards, as Q does.
class GeluQuantizer {
 public:
  CUINFER_DEVICE explicit GeluQuantizer(float scale) {
    if (fabsf(scale) > FLT_MAX / 2) scale = copysignf(FLT_MAX / 2, scale);
    half_scale_ = 0.5F * fmaf(fabsf(scale), FLT_EPSILON, scale);
  }

  CUINFER_DEVICE float operator()(float x) const {
    return max_keeping_nan(x * fmaf(half_scale_, fast_tanh(gelu_argument(x)), half_scale_),
                           -127.0F);
  }

 private:
  float half_scale_;
};

template <int kCount, class Level>
CUINFER_DEVICE Packet<int8_t, kCount> quantized_by(Level level, const float (&values)[kCount]) {
  Packet<int8_t, kCount> packet;
  if constexpr (kCount == 1) {
    packet.units[0] = static_cast<int8_t>(pack_nearest_i8(level(values[0]), 0, 0));
  } else {
    static_assert(kCount % 4 == 0);
#pragma unroll
    for (int i = 0; i < kCount; i += 4) {
      const uint32_t upper = pack_nearest_i8(level(values[i + 2]), level(values[i + 3]), 0);
      packet.units[i / 4] = pack_nearest_i8(level(values[i]), level(values[i + 1]), upper);
    }
  }
  return packet;
}

template <int kCount>
CUINFER_DEVICE Packet<int8_t, kCount> quantized(const float (&values)[kCount], float scale) {
  return quantized_by(Quantizer{scale}, values);
}

template <int kCount>
CUINFER_DEVICE void write_quantized(const float (&values)[kCount], float scale, void* array,
                                    int64_t offset) {
  quantized(values, scale).write(array, offset);
}

}  // namespace cuinfer
