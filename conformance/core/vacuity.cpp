#include "conformance/core/vacuity.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/format.h>

namespace cuinfer::harness {
namespace {

constexpr double kDullShare = 0.95;
// Fewer elements can be all zero or all alike by chance, and a verdict must not hang on the seed.
constexpr int64_t kFewestAssessed = 16;
constexpr double kSampledElements = 2048;
constexpr double kSampledRows = 256;

}  // namespace

VacuityMeter::VacuityMeter(const TensorSpec& spec, double judged_share)
    : spec_(spec),
      lowest_(round_to(spec.type, spec.rounding, -std::numeric_limits<double>::infinity())),
      highest_(round_to(spec.type, spec.rounding, std::numeric_limits<double>::infinity())) {
  if (spec.elements() == 0) return;
  if (spec.vacuity == Vacuity::by_row && !spec.axes.empty()) width_ = spec.axes.back().size;
  const int64_t groups = spec.elements() / width_;
  const double wanted = width_ > 1 ? kSampledRows : kSampledElements;
  step_ = std::max<int64_t>(static_cast<int64_t>(groups * judged_share / wanted), 1);
  while (std::gcd(step_, groups) != 1) ++step_;  // or it would visit only some of the columns
}

VacuityMeter::Group VacuityMeter::summarise(std::span<const Bounded> values) const {
  Group group{.first = round_to(spec_.type, spec_.rounding, values[0].value)};
  for (const auto& [value, bound] : values) {
    const double stored = round_to(spec_.type, spec_.rounding, value);
    group.varies = group.varies || stored != group.first;
    group.telling = group.telling ||
                    (stored != 0 && stored > lowest_ && stored < highest_ && !std::isinf(bound));
    if (group.varies && group.telling) break;
  }
  return group;
}

void VacuityMeter::add(int64_t first, std::span<const Bounded> values) {
  if (spec_.vacuity == Vacuity::never || values.empty()) return;
  const int64_t end = first + std::ssize(values);
  for (int64_t index = (first / width_ + step_ - 1) / step_ * step_; index * width_ < end;
       index += step_) {
    const int64_t from = std::max(first, index * width_);
    const int64_t to = std::min(end, (index + 1) * width_);
    const Group part = summarise(values.subspan(from - first, to - from));
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = groups_.try_emplace(index, part);
    if (is_new) continue;
    Group& group = entry->second;
    group.varies = group.varies || part.varies || part.first != group.first;
    group.telling = group.telling || part.telling;
  }
}

std::string VacuityMeter::verdict() {
  const int64_t count = std::ssize(groups_);
  if (count * width_ < kFewestAssessed) return {};
  const auto say = [&](int64_t dull, std::string_view what) {
    return fmt::format("{:.0f}% of the expected {} of {} are {}", 100.0 * dull / count,
                       width_ > 1 ? "rows" : "elements", spec_.name, what);
  };

  std::vector<double> telling;
  for (const auto& [index, group] : groups_) {
    if (group.telling && (group.varies || width_ == 1)) telling.push_back(group.first);
  }
  const int64_t dull = count - std::ssize(telling);
  if (dull > kDullShare * count) {
    return say(dull, width_ > 1 ? "constant, or all zero or saturated" : "zero, saturated or NaN");
  }
  if (width_ > 1) return {};

  // A value that nearly all elements have is also their median.
  const auto median = telling.begin() + std::ssize(telling) / 2;
  std::nth_element(telling.begin(), median, telling.end());
  const int64_t alike = std::count(telling.begin(), telling.end(), *median);
  return alike > kDullShare * count ? say(alike, fmt::format("{:.9g}", *median)) : "";
}

}  // namespace cuinfer::harness
