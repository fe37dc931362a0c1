#include "conformance/suite/sweep.h"

#include <algorithm>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "conformance/core/errors.h"
#include "conformance/core/fill.h"
#include "conformance/core/params.h"
#include "reports/wording.h"

namespace cuinfer::harness {
namespace {

void require_few_enough(double cases) {
  if (cases <= kMostCasesInSuite) return;
  throw UsageError(fmt::format("the sweep has {:.0f} combinations, and the limit is {}", cases,
                               reports::grouped(kMostCasesInSuite)));
}

double count_combinations(std::span<const int> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
}

std::vector<Pick> product_of(std::span<const int> sizes) {
  require_few_enough(count_combinations(sizes));
  std::vector<Pick> picks(static_cast<size_t>(count_combinations(sizes)), Pick(sizes.size()));
  for (int i = 0; i < std::ssize(picks); ++i) {
    int rest = i;
    for (size_t axis = sizes.size(); axis-- > 0; rest /= sizes[axis]) {
      picks[i][axis] = rest % sizes[axis];
    }
  }
  return picks;
}

std::vector<Pick> zip_of(std::span<const int> sizes) {
  if (sizes.empty()) return {Pick()};
  const auto [shortest, longest] = std::ranges::minmax(sizes);
  if (shortest != longest) {
    throw UsageError(
        fmt::format("zip needs lists of one length, not {} and {}", shortest, longest));
  }
  std::vector<Pick> picks;
  picks.reserve(longest);
  for (int i = 0; i < longest; ++i) picks.emplace_back(sizes.size(), i);
  return picks;
}

std::vector<Pick> random_of(std::span<const int> sizes, int64_t draws, uint64_t seed) {
  if (static_cast<double>(draws) >= count_combinations(sizes)) return product_of(sizes);
  require_few_enough(static_cast<double>(draws));
  Random random(seed);
  std::set<Pick> seen;
  std::vector<Pick> picks;
  while (std::ssize(picks) < draws) {
    Pick pick;
    for (const int size : sizes) pick.push_back(static_cast<int>(random.integer(0, size - 1)));
    if (seen.insert(pick).second) picks.push_back(pick);
  }
  return picks;
}

// Greedy: each case starts from a pair that has not met yet, longest axes first, and takes on each
// other axis the value that makes the most new pairs.
class PairCover {
 public:
  explicit PairCover(std::span<const int> sizes)
      : sizes_(sizes), order_(sizes.size()), met_(sizes.size() * sizes.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_sort(order_.begin(), order_.end(),
                     [&](int a, int b) { return sizes[a] > sizes[b]; });
    require_few_enough(static_cast<double>(sizes[order_[0]]) * sizes[order_[1]]);
    for (size_t a = 0; a < sizes.size(); ++a) {
      uses_.emplace_back(sizes[a]);
      for (size_t b = a + 1; b < sizes.size(); ++b) {
        met_[a * sizes.size() + b].resize(sizes[a] * sizes[b]);
      }
    }
  }

  std::vector<Pick> picks() {
    std::vector<Pick> picks;
    for (auto a = order_.begin(); a != order_.end(); ++a) {
      for (auto b = a + 1; b != order_.end(); ++b) {
        for (int pair = 0; pair < sizes_[*a] * sizes_[*b]; ++pair) {
          Pick pick(sizes_.size(), kUnset);
          pick[*a] = pair / sizes_[*b];
          pick[*b] = pair % sizes_[*b];
          if (met(*a, *b, pick) == 0) picks.push_back(complete(pick));
        }
      }
    }
    return picks;
  }

 private:
  static constexpr int kUnset = -1;

  char& met(int a, int b, const Pick& pick) {
    if (a > b) std::swap(a, b);
    return met_[a * sizes_.size() + b][pick[a] * sizes_[b] + pick[b]];
  }

  int best_value(int axis, Pick pick) {
    int best = 0;
    std::pair best_score{-1, 0};  // new pairs, then the fewest uses
    for (pick[axis] = 0; pick[axis] < sizes_[axis]; ++pick[axis]) {
      std::pair score{0, -uses_[axis][pick[axis]]};
      for (const int other : order_) {
        if (other != axis && pick[other] != kUnset && met(axis, other, pick) == 0) ++score.first;
      }
      if (score <= best_score) continue;
      best_score = score;
      best = pick[axis];
    }
    return best;
  }

  Pick complete(Pick pick) {
    for (const int axis : order_) {
      if (pick[axis] == kUnset) pick[axis] = best_value(axis, pick);
    }
    for (int a = 0; a < std::ssize(pick); ++a) {
      ++uses_[a][pick[a]];
      for (int b = 0; b < a; ++b) met(a, b, pick) = 1;
    }
    return pick;
  }

  std::span<const int> sizes_;
  std::vector<int> order_;              // axes, longest first
  std::vector<std::vector<char>> met_;  // [two axes][their two values]
  std::vector<std::vector<int>> uses_;  // [axis][value]
};

}  // namespace

Combine parse_combine(std::string_view name) {
  return static_cast<Combine>(
      parse_choice("combine", {"product", "pairwise", "zip", "random"}, name));
}

std::vector<Pick> combine_axes(std::span<const int> sizes, Combine how, int64_t draws,
                               uint64_t seed) {
  if (how == Combine::zip) return zip_of(sizes);
  if (how == Combine::random) return random_of(sizes, draws, seed);
  if (how == Combine::pairwise && sizes.size() > 2) return PairCover(sizes).picks();
  return product_of(sizes);
}

}  // namespace cuinfer::harness
