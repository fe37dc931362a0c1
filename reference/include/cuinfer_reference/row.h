// Layer norm and softmax of one row, with the error of their fp32 evaluation, whatever the order of
// its sums. See docs/tolerances.md.
#pragma once

#include <span>

#include <cuinfer_reference/bounded.h>

namespace cuinfer::reference {

// y = scale * (x - mean) / sqrt(variance + epsilon) + bias. All have one size, and y may be x.
void layer_norm_row(std::span<const Bounded> x, std::span<const double> scale,
                    std::span<const double> bias, float epsilon, std::span<Bounded> y);

// p = softmax(scale * x), for a scale of any sign. x holds integers of up to 32 bits or fp32
// numbers. A NaN marks a masked entry: it takes no part, and its p is exactly 0.
void softmax_row(std::span<const double> x, float scale, std::span<Bounded> p);

// The logarithm of the same, with no masked entries.
void log_softmax_row(std::span<const double> x, float scale, std::span<Bounded> log_p);

}  // namespace cuinfer::reference
