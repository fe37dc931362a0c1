#include "conformance/core/tally.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include "conformance/core/layout.h"

namespace cuinfer::harness {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr size_t kWorstKept = 8;
constexpr int64_t kMapRows = 48;
constexpr int64_t kMapColumns = 64;

// The reals strictly between `low` and `high` all round to one stored value.
struct Cell {
  double low;
  double high;
};

struct IntegerCells {
  double lowest;
  double highest;

  // Nothing rounds to a value outside the range, such as the quantiser's -128.
  Cell operator()(double stored) const {
    if (stored > lowest && stored < highest) return {stored - 0.5, stored + 0.5};
    if (stored == highest) return {stored - 0.5, kInfinity};
    if (stored == lowest) return {-kInfinity, stored + 0.5};
    return {stored, stored};
  }
};

struct FloatCells {
  double half_step;  // half the distance from 1 to the next value
  double smallest_normal;
  double largest;

  Cell operator()(double stored) const {
    const double size = std::abs(stored);
    if (size > largest) {
      const double edge = largest + power_below(largest) * half_step;
      return stored > 0 ? Cell{edge, kInfinity} : Cell{-kInfinity, -edge};
    }
    const double power = std::max(power_below(size), smallest_normal);
    const double outward = power * half_step;
    // Values are twice as dense just below a power of two.
    if (size != power || power == smallest_normal) return {stored - outward, stored + outward};
    return stored > 0 ? Cell{stored - outward / 2, stored + outward}
                      : Cell{stored - outward, stored + outward / 2};
  }

  static double power_below(double size) {
    return std::bit_cast<double>(std::bit_cast<uint64_t>(size) & 0x7FF0000000000000);
  }
};

}  // namespace

Tally::Tally(const TensorSpec& spec)
    : spec_(&spec),
      width_(spec.axes.empty() ? 1 : std::max<int64_t>(spec.axes.back().size, 1)),
      height_(spec.elements() / width_),
      map_columns_(std::min(width_, kMapColumns)),
      map_rows_(std::min(height_, kMapRows)) {}

void Tally::add(int64_t first, std::span<const Bounded> expected, std::span<const double> got) {
  judged_ += std::ssize(got);
  if (judged_indices_.empty() || judged_indices_.back().end != first) {
    judged_indices_.push_back({first, first});
  }
  judged_indices_.back().end += std::ssize(got);

  switch (spec_->type) {
    case Type::f16:
      return add_with(FloatCells{0x1p-11, 0x1p-14, 0x1.ffcp15}, first, expected, got);
    case Type::bf16:
      return add_with(FloatCells{0x1p-8, 0x1p-126, 0x1.fep127}, first, expected, got);
    case Type::f32:
      return add_with(FloatCells{0x1p-24, 0x1p-126, 0x1.fffffep127}, first, expected, got);
    case Type::f64:
      return add_with(FloatCells{0, 0, std::numeric_limits<double>::max()}, first, expected, got);
    default:
      return add_with(IntegerCells{round_to(spec_->type, spec_->rounding, -kInfinity),
                                   round_to(spec_->type, spec_->rounding, kInfinity)},
                      first, expected, got);
  }
}

// Nearly every element is clearly right, which takes no rounding to see.
template <typename Cells>
void Tally::add_with(const Cells& cell_of, int64_t first, std::span<const Bounded> expected,
                     std::span<const double> got) {
  int64_t exact = 0;
  double error_sum = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const auto [value, bound] = expected[i];
    const auto [low, high] = cell_of(got[i]);
    const double error = std::max(low - value, value - high);  // negative inside the cell
    if (error < 0) {
      exact += error + bound < 0 ? 1 : 0;
    } else if (error > 0 && error < bound && low < high) {
      count_share(error / bound);
    } else {
      add_doubtful(first + static_cast<int64_t>(i), expected[i], got[i], error);
    }
    const double difference = got[i] - value;
    if (std::isfinite(difference + (high - low))) {
      error_sum += difference;
    } else {
      ++unmeasured_;
    }
  }
  exact_ += exact;
  error_sum_ += error_sum;
}

// The rule itself: for ties, edges, NaN, infinities and wrong elements.
void Tally::add_doubtful(int64_t index, Bounded expected, double got, double error) {
  if (expected.bound == kInfinity) return;
  const double bound = std::isfinite(expected.value) ? expected.bound : 0;
  const double least = round_to(spec_->type, spec_->rounding, expected.value - bound);
  const double most = round_to(spec_->type, spec_->rounding, expected.value + bound);
  const bool wants_nan = std::isnan(expected.value) && std::isnan(least);
  if (least == most || wants_nan) ++exact_;
  // A NaN bound is a fault of the reference. The integer rules would turn it into "0 is right".
  if (!std::isnan(bound) && (wants_nan ? std::isnan(got) : least <= got && got <= most)) {
    if (error > 0 && bound > 0) count_share(std::min(error / bound, 1.0));
    return;
  }

  ++wrong_;
  const double share = bound > 0 && !std::isnan(error)
                           ? std::max(error / bound, std::nextafter(1.0, 2.0))
                           : kInfinity;
  count_share(share);
  const double distance = std::abs(got - expected.value);
  keep_if_worst({share, std::isnan(distance) ? kInfinity : distance, index, expected, got});
  wrong_by_cell_.resize(map_rows_ * map_columns_);
  ++wrong_by_cell_[map_cell(index)];
}

void Tally::count_share(double share) {
  size_t bin = 0;
  while (bin < std::size(reports::kShareEdges) && share > reports::kShareEdges[bin]) ++bin;
  ++nonzero_shares_[bin];
  worst_share_ = std::max(worst_share_, share);
}

void Tally::keep_if_worst(const Miss& miss) {
  const auto is_worse = [](const Miss& one, const Miss& other) {
    return std::tie(one.share, one.distance, other.index) >
           std::tie(other.share, other.distance, one.index);
  };
  if (worst_.size() == kWorstKept && !is_worse(miss, worst_.back())) return;
  worst_.insert(std::upper_bound(worst_.begin(), worst_.end(), miss, is_worse), miss);
  if (worst_.size() > kWorstKept) worst_.pop_back();
}

void Tally::merge(const Tally& other) {
  judged_ += other.judged_;
  wrong_ += other.wrong_;
  exact_ += other.exact_;
  unmeasured_ += other.unmeasured_;
  error_sum_ += other.error_sum_;
  worst_share_ = std::max(worst_share_, other.worst_share_);
  for (size_t i = 0; i < nonzero_shares_.size(); ++i) {
    nonzero_shares_[i] += other.nonzero_shares_[i];
  }
  for (const Miss& miss : other.worst_) keep_if_worst(miss);
  judged_indices_.insert(judged_indices_.end(), other.judged_indices_.begin(),
                         other.judged_indices_.end());
  wrong_by_cell_.resize(std::max(wrong_by_cell_.size(), other.wrong_by_cell_.size()));
  for (size_t i = 0; i < other.wrong_by_cell_.size(); ++i) {
    wrong_by_cell_[i] += other.wrong_by_cell_[i];
  }
}

int64_t Tally::map_cell(int64_t index) const {
  return index / width_ * map_rows_ / height_ * map_columns_ +
         index % width_ * map_columns_ / width_;
}

reports::ErrorMap Tally::error_map() const {
  std::vector<int64_t> judged(wrong_by_cell_.size());
  for (const Rows& indices : judged_indices_) {
    for (int64_t index = indices.begin; index < indices.end;) {
      const int64_t cell = map_cell(index);
      const int64_t column_end =
          ((cell % map_columns_ + 1) * width_ + map_columns_ - 1) / map_columns_;
      const int64_t count = std::min(column_end - index % width_, indices.end - index);
      judged[cell] += count;
      index += count;
    }
  }
  reports::ErrorMap map{static_cast<int>(map_rows_), static_cast<int>(map_columns_)};
  for (size_t cell = 0; cell < judged.size(); ++cell) {
    map.wrong_share.push_back(
        judged[cell] == 0 ? -1 : static_cast<float>(wrong_by_cell_[cell]) / judged[cell]);
  }
  return map;
}

reports::OutputResult Tally::result() const {
  reports::OutputResult result{.name = spec_->name,
                               .judged = judged_,
                               .wrong = wrong_,
                               .exact = exact_,
                               .worst_share = worst_share_};
  for (const Axis& axis : spec_->axes) {
    result.axes.push_back(axis.name);
    result.shape.push_back(axis.size);
  }
  if (judged_ > unmeasured_) result.mean_signed_error = error_sum_ / (judged_ - unmeasured_);
  if (wrong_ == 0) return result;

  for (const Miss& miss : worst_) {
    result.worst.push_back(
        {coordinates_of(*spec_, miss.index), miss.expected.value, miss.got, miss.expected.bound});
  }
  result.histogram = {judged_};
  for (const int64_t count : nonzero_shares_) {
    result.histogram.push_back(count);
    result.histogram[0] -= count;
  }
  result.map = error_map();
  return result;
}

}  // namespace cuinfer::harness
