#include <cuinfer_reference/activation.h>

#include <cuinfer_reference/arithmetic.h>

namespace cuinfer::reference {
namespace {

constexpr double kSqrtTwoOverPi = 0.7978845608028654;
constexpr double kGeluCubic = 0.044715;
// The steepest slope of GELU is 1.129, and that of SiLU 1.100.
constexpr double kGatedSlope = 1.13;
// Past this, tanh(z / 2) rounds to +-1 in fp32, and every evaluation has to saturate too.
constexpr double kSaturated = 20;

// All four smooth activations are built on the sigmoid. This is its value and absolute error, as
// 1 / (1 + exp(-z)) or (1 + tanh(z / 2)) / 2, for a z that is itself up to 8 roundings off.
Bounded logistic(double z, Accuracy accuracy) {
  if (z > kSaturated) return {1, 5 * kRoundoff};
  if (z < -kSaturated) return {0, 2 * std::exp(std::max(z, -700.0))};
  const double value = 1 / (1 + std::exp(-z));
  const double approximate_tanh = accuracy == Accuracy::coarse ? 0x1p-11 : 0;
  return {value, 9 * kRoundoff + approximate_tanh * std::abs(value - 0.5)};
}

// x * sigmoid(z), which is GELU or SiLU.
Bounded gated(Bounded x, double z, Accuracy accuracy) {
  const Bounded gate = logistic(z, accuracy);
  const double value = x.value * gate.value;
  return rounded({value, kGatedSlope * x.bound + reach(x) * gate.bound});
}

Bounded relu(Bounded x) {
  const double high = x.value + x.bound;
  if (!(high > 0)) return {0, 0};
  return x.value >= x.bound ? x : Bounded{high / 2, high / 2};
}

}  // namespace

Bounded activate(Activation activation, Accuracy accuracy, Bounded x) {
  const double v = x.value;
  switch (activation) {
    case Activation::none:
      break;
    case Activation::relu:
      return relu(x);
    case Activation::gelu:
      return gated(x, 2 * kSqrtTwoOverPi * (v + kGeluCubic * v * v * v), accuracy);
    case Activation::silu:
      return gated(x, v, accuracy);
    case Activation::sigmoid: {
      const Bounded s = logistic(v, accuracy);
      return rounded({s.value, s.bound + x.bound / 4});
    }
    case Activation::tanh: {
      const Bounded s = logistic(2 * v, accuracy);
      return rounded({2 * s.value - 1, 2 * s.bound + x.bound});
    }
  }
  return x;
}

void activate(Activation activation, Accuracy accuracy, std::span<Bounded> values) {
  if (activation == Activation::none) return;
  for (Bounded& x : values) x = activate(activation, accuracy, x);
}

}  // namespace cuinfer::reference
