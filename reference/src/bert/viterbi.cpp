#include <algorithm>

#include <Eigen/Core>

#include <cuinfer_reference/bert.h>

namespace cuinfer::reference::bert {
namespace {

// Column-major, so a column is a position's scores, or the steps away from one tag.
using Scores = Eigen::Map<const Eigen::ArrayXXf>;

Scores scores_of(const Array& array, int64_t tags, int64_t columns, int64_t first_column = 0) {
  return {static_cast<const float*>(array.data) + first_column * tags, tags, columns};
}

int64_t live_length(const Viterbi& op, int64_t sequence) {
  if (!op.mask) return op.seq_len;
  const int64_t first = sequence * op.seq_len;
  int64_t length = 1;
  while (length < op.seq_len && (op.mask[first + length] == 0) == (op.mask[first] == 0)) ++length;
  return length;
}

int64_t lowest_best(const Eigen::ArrayXf& scores) {
  return std::max_element(scores.data(), scores.data() + scores.size()) - scores.data();
}

}  // namespace

// The forward pass keeps scores and no pointers: rounding is monotonic, so the emission can be
// added after the maximum. The backward pass adds it first, since it can turn a lead into a tie.
void viterbi(const Viterbi& op, Rows rows, std::span<Bounded> path) {
  std::ranges::fill(path, Bounded{});
  if (op.seq_len <= 0 || op.tags <= 0) return;
  const Scores steps = scores_of(op.transitions, op.tags, op.tags);
  for (int64_t sequence = rows.begin; sequence < rows.end; ++sequence) {
    const int64_t length = live_length(op, sequence);
    const Scores emissions = scores_of(op.emissions, op.tags, length, sequence * op.seq_len);
    Eigen::ArrayXXf best(op.tags, length);
    best.col(0) = scores_of(op.start_transitions, op.tags, 1) + emissions.col(0);
    for (int64_t s = 1; s < length; ++s) {
      auto next = best.col(s);
      next = best(0, s - 1) + steps.col(0);
      for (int64_t from = 1; from < op.tags; ++from) {
        next = next.max(best(from, s - 1) + steps.col(from));
      }
      next += emissions.col(s);
    }

    int64_t tag = lowest_best(best.col(length - 1) + scores_of(op.end_transitions, op.tags, 1));
    for (int64_t s = length - 1; s >= 0; --s) {
      path[(sequence - rows.begin) * op.seq_len + s] = {static_cast<double>(tag)};
      if (s > 0) {
        tag = lowest_best((best.col(s - 1) + steps.row(tag).transpose()) + emissions(tag, s));
      }
    }
  }
}

}  // namespace cuinfer::reference::bert
