// Activation functions, with the error of their fp32 evaluation. See docs/tolerances.md.
#pragma once

#include <span>

#include <cuinfer_reference/bounded.h>

namespace cuinfer::reference {

// GELU is the tanh form. ReLU makes NaN 0.
enum class Activation { none, relu, gelu, sigmoid, silu, tanh };

// The instructions that an evaluation may use.
enum class Accuracy {
  fine,    // ex2, rcp and tanhf, each good to a few ulp
  coarse,  // also tanh.approx, good to 2^-11; allowed only on the way to an int8 output
};

Bounded activate(Activation activation, Accuracy accuracy, Bounded x);
void activate(Activation activation, Accuracy accuracy, std::span<Bounded> values);

}  // namespace cuinfer::reference
