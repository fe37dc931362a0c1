#include <cuinfer_reference/row.h>

#include <array>
#include <bit>

#include <cuinfer_reference/arithmetic.h>

namespace cuinfer::reference {
namespace {

// Documented errors of the fast instructions, in units of kRoundoff, which is half an ulp.
constexpr double kRsqrtSteps = 4;
constexpr double kExpSteps = 4;
constexpr double kDivideSteps = 4;
constexpr double kLogSteps = 4;

double square(double x) { return x * x; }

struct Statistics {
  Bounded mean;
  Bounded inverse_deviation;
};

Statistics statistics_of(std::span<const Bounded> x, double epsilon) {
  const auto width = static_cast<double>(x.size());
  double sum = 0;
  double bounds = 0;
  double squared_bounds = 0;
  for (const Bounded& element : x) {
    sum += element.value;
    bounds += element.bound;
    squared_bounds += square(element.bound);
  }
  const double mean = sum / width;
  double squares = 0;
  for (const Bounded& element : x) squares += square(element.value - mean);
  const double variance = squares / width;

  // The error of taking the mean, apart from what the elements bring with them.
  double drift = summation_error(x) / width;
  if (!std::has_single_bit(x.size())) {
    drift += compounded(2) * (std::abs(mean) + drift + bounds / width);
  }
  // The elements' errors move the deviation by at most their root mean square. Squares taken about
  // a mean that has drifted gain the square of the drift.
  const double deviation = std::sqrt(variance);
  const double noise = std::sqrt(squared_bounds / width);
  const double slack = compounded(width + 5);
  const double least = square(std::max(deviation - noise, 0.0)) + epsilon;
  const double most = square(deviation + noise) + square(drift) + epsilon;

  const double inverse = 1 / std::sqrt(variance + epsilon);
  const double high = (1 + compounded(kRsqrtSteps)) * std::sqrt((1 + slack) / least);
  const double low = (1 - compounded(kRsqrtSteps)) / std::sqrt(most * (1 + slack));
  return {{mean, drift + bounds / width}, {inverse, std::max(high - inverse, inverse - low)}};
}

// The largest of the scaled logits that are not masked.
double top_of(std::span<const double> x, double scale) {
  double top = -std::numeric_limits<double>::infinity();
  for (const double logit : x) top = scale * logit > top ? scale * logit : top;
  return top;
}

// z - top: z may be rounded twice (to fp32, then by the scale), and the difference four times on
// its way into ex2. An error in `top` shifts the whole row alike, which cancels.
Bounded shifted(double z, double top) {
  return {z - top, compounded(2) * std::abs(z) + compounded(4) * (top - z)};
}

// exp(-step * i) for the distances i that 8-bit logits can have from their maximum.
const std::array<double, 256>& decay_table(double step) {
  thread_local std::array<double, 256> table;
  thread_local double tabulated_step = -1;
  if (step != tabulated_step) {
    for (size_t i = 0; i < table.size(); ++i) table[i] = std::exp(-step * static_cast<double>(i));
    tabulated_step = step;
  }
  return table;
}

// Writes exp(scale * x - top), and returns the sum.
Bounded exponentials(std::span<const double> x, double scale, double top, std::span<Bounded> out) {
  const double step = std::abs(scale);
  const double inverse_step = 1 / step;
  const std::array<double, 256>& table = decay_table(step);
  const auto decay = [&](double distance) {
    const double steps = distance * inverse_step + 0.5;
    const int index = steps < 256 ? static_cast<int>(steps) : 0;
    if (step * index == distance) return table[index];
    return distance > 700 ? 0 : std::exp(-distance);
  };

  Bounded sum;
  double live = 0;
  for (size_t j = 0; j < x.size(); ++j) {
    if (std::isnan(x[j])) {
      out[j] = {};
      continue;
    }
    const Bounded power = shifted(scale * x[j], top);
    const double value = decay(-power.value);
    const double error = power.bound + compounded(kExpSteps);
    const double bound = error <= 1 ? value * error * (1 + error)
                                    : std::exp(std::min(power.value + error, 700.0)) - value;
    out[j] = {value, bound + kUnderflow};
    sum = {sum.value + value, sum.bound + out[j].bound};
    ++live;
  }
  return {sum.value, sum.bound + compounded(std::max(live - 1, 0.0)) * reach(sum)};
}

}  // namespace

void layer_norm_row(std::span<const Bounded> x, std::span<const double> scale,
                    std::span<const double> bias, float epsilon, std::span<Bounded> y) {
  if (x.empty()) return;
  const auto [mean, inverse] = statistics_of(x, epsilon);
  for (size_t j = 0; j < x.size(); ++j) {
    const Bounded centred{x[j].value - mean.value, x[j].bound + mean.bound};
    const double inherited =
        centred.bound * reach(inverse) + std::abs(centred.value) * inverse.bound;
    const Bounded term{centred.value * inverse.value * scale[j], inherited * std::abs(scale[j])};
    // The difference and the two products are rounded, in whichever order the products are taken.
    y[j] = add({term.value, term.bound + compounded(3) * reach(term)}, {bias[j]});
  }
}

void softmax_row(std::span<const double> x, float scale, std::span<Bounded> p) {
  const Bounded sum = exponentials(x, scale, top_of(x, scale), p);
  if (sum.value == 0) return;
  const double inverse = 1 / sum.value;
  // Logits too large for fp32 to tell apart leave nothing known but that p is a probability.
  const bool known = sum.bound < sum.value;
  const double highest = (1 + compounded(kDivideSteps)) / (sum.value - sum.bound);
  for (Bounded& term : p) {
    if (term.bound == 0) continue;
    const double value = term.value * inverse;
    term = {value, known ? reach(term) * highest - value + kUnderflow : 1};
  }
}

void log_softmax_row(std::span<const double> x, float scale, std::span<Bounded> log_p) {
  if (x.empty()) return;
  const double top = top_of(x, scale);
  const Bounded sum = exponentials(x, scale, top, log_p);
  const double log_sum = std::log(sum.value);
  // lg2's error is absolute near 1 and relative elsewhere. A product with ln 2 follows it.
  const double log_error = -std::log1p(-std::min(sum.bound / sum.value, 1.0)) +
                           compounded(kLogSteps) + compounded(kLogSteps + 2) * log_sum;
  for (size_t j = 0; j < x.size(); ++j) {
    // The difference may be taken in units of log 2, and scaled back afterwards.
    const Bounded result = add(shifted(scale * x[j], top), {-log_sum, log_error});
    log_p[j] = {result.value, result.bound + compounded(2) * reach(result)};
  }
}

}  // namespace cuinfer::reference
