// The comparison of stored elements with expected ones, and the statistics of one output.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "conformance/core/op.h"
#include "reports/results.h"

namespace cuinfer::harness {

// Not thread-safe: each task keeps its own, and they are merged.
class Tally {
 public:
  explicit Tally(const TensorSpec& spec);

  // Judges consecutive elements from row-major index `first`. An infinite bound allows anything.
  // Otherwise NaN is right where it is expected, and nowhere else.
  void add(int64_t first, std::span<const Bounded> expected, std::span<const double> got);
  void merge(const Tally& other);

  reports::OutputResult result() const;

 private:
  struct Miss {
    double share;
    double distance;  // ranks the misses of exact elements, whose shares are all infinite
    int64_t index;
    Bounded expected;
    double got;
  };

  template <typename Cells>
  void add_with(const Cells& cell_of, int64_t first, std::span<const Bounded> expected,
                std::span<const double> got);
  void add_doubtful(int64_t index, Bounded expected, double got, double error);
  void count_share(double share);
  void keep_if_worst(const Miss& miss);
  int64_t map_cell(int64_t index) const;
  reports::ErrorMap error_map() const;

  const TensorSpec* spec_;
  int64_t width_;  // the tensor as the error map shows it
  int64_t height_;
  int64_t map_columns_;
  int64_t map_rows_;

  int64_t judged_ = 0;
  int64_t wrong_ = 0;
  int64_t exact_ = 0;
  int64_t unmeasured_ = 0;  // not finite, or saturated: left out of the mean error
  double error_sum_ = 0;
  double worst_share_ = 0;
  std::array<int64_t, std::size(reports::kShareEdges) + 1> nonzero_shares_{};
  std::vector<Miss> worst_;
  std::vector<Rows> judged_indices_;
  std::vector<int64_t> wrong_by_cell_;
};

}  // namespace cuinfer::harness
