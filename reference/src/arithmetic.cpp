#include <cuinfer_reference/arithmetic.h>

namespace cuinfer::reference {

double summation_error(std::span<const Bounded> terms) {
  double sum = 0;
  double magnitude = 0;
  double inherited = 0;
  for (const Bounded& term : terms) {
    sum += term.value;
    magnitude += std::abs(term.value);
    inherited += term.bound;
  }
  // No partial sum exceeds the sum of all positive terms, or that of all negative ones.
  const double peak = (magnitude + std::abs(sum)) / 2 + inherited;
  if (peak == 0 || !std::isfinite(peak)) return 0;

  if (inherited == 0) {
    // Adding this and taking it off again rounds a double to a multiple of the peak's fp32 ulp.
    const double shifter = std::ldexp(1.5, std::ilogb(peak) - 23 + 52);
    const auto on_grid = [&](Bounded term) { return term.value + shifter - shifter == term.value; };
    if (std::all_of(terms.begin(), terms.end(), on_grid)) return 0;
  }
  return compounded(static_cast<double>(terms.size() - 1)) * peak;
}

}  // namespace cuinfer::reference
