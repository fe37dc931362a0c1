// Steps of fp32 arithmetic on bounded values. Each result encloses what the step can give for any
// operands within their bounds. An operand whose bound is zero must be an fp32 number, and steps on
// such operands are carried out as fp32 does, so their bound stays zero. See docs/tolerances.md.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include <cuinfer_reference/bounded.h>

namespace cuinfer::reference {

// The largest relative error of one fp32 rounding to nearest: half an ulp.
inline constexpr double kRoundoff = 0x1p-24;
// The smallest normal fp32 number. Anything below it may be flushed to zero.
inline constexpr double kUnderflow = 0x1p-126;

inline double to_fp32(double value) { return static_cast<float>(value); }

// The largest magnitude within the bound.
inline double reach(Bounded x) { return std::abs(x.value) + x.bound; }

// The relative error that `steps` roundings can add up to.
inline double compounded(double steps, double unit = kRoundoff) {
  const double first_order = steps * unit;
  return first_order <= 1 ? first_order * (1 + first_order) : std::expm1(first_order);
}

// One rounding to fp32. An infinity or a NaN has no bound.
inline Bounded rounded(Bounded x) {
  if (x.bound == 0 || !(std::abs(x.value) <= std::numeric_limits<float>::max())) {
    return {to_fp32(x.value), 0};
  }
  return {x.value, x.bound + kRoundoff * reach(x) + kUnderflow};
}

// A product that is rounded to fp32, or is not because it is fused into the next sum.
inline Bounded fusable_product(Bounded a, Bounded b) {
  const Bounded product{a.value * b.value, a.bound * reach(b) + b.bound * std::abs(a.value)};
  if (product.bound == 0 && std::abs(product.value) <= std::numeric_limits<float>::max()) {
    return {product.value, std::abs(to_fp32(product.value) - product.value)};
  }
  return rounded(product);
}

inline Bounded multiply(Bounded a, Bounded b) {
  return rounded({a.value * b.value, a.bound * reach(b) + b.bound * std::abs(a.value)});
}

inline Bounded add(Bounded a, Bounded b) { return rounded({a.value + b.value, a.bound + b.bound}); }

// a * b + c, fused or not.
inline Bounded multiply_add(Bounded a, Bounded b, Bounded c) {
  if (c.value == 0 && c.bound == 0) return multiply(a, b);
  return add(fusable_product(a, b), c);
}

// a + b + c, in any order. A term may be a fusable_product().
inline Bounded add(Bounded a, Bounded b, Bounded c) {
  const auto is_zero = [](Bounded x) { return x.value == 0 && x.bound == 0; };
  if (is_zero(c)) return add(a, b);
  if (is_zero(b)) return add(a, c);
  if (is_zero(a)) return add(b, c);
  const double inherited = a.bound + b.bound + c.bound;
  double first_step = 0;
  for (const double pair : {a.value + b.value, a.value + c.value, b.value + c.value}) {
    first_step = std::max(first_step, inherited == 0 ? std::abs(to_fp32(pair) - pair)
                                                     : kRoundoff * (std::abs(pair) + inherited));
  }
  return rounded({a.value + b.value + c.value, inherited + first_step});
}

// The quantiser Q(x; scale) before its last step, for Rounding::half_up_127: an fp32 product, and
// then an fp32 sum with 1/2 whose rounding is kept while the 1/2 is taken off again.
inline Bounded quantise(Bounded x, float scale) {
  const Bounded shifted = add(multiply(x, {scale}), {0.5});
  return {shifted.value - 0.5, shifted.bound};
}

// How far an fp32 sum of the terms, in any order, can be from the true sum of the values that it
// was given. The terms' own bounds are not part of it. Zero if every partial sum is an fp32 number.
double summation_error(std::span<const Bounded> terms);

}  // namespace cuinfer::reference
