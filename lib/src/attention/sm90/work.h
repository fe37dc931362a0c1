// Which tiles of queries each block of the Hopper flash kernel takes.
#pragma once

#include "attention/flash_sm90.h"
#include "attention/sequence.h"

namespace cuinfer {

struct FlashWork {
  SequenceHead sequence;
  int first_query;
  int key_tiles;  // 0 for a sequence with no keys, and after a block's last work
};

// Blocks take shares in turn, and those of one head are neighbours, so that its keys stay in L2. A
// share is one tile. Under causality it is a late and an early one, which makes all shares equal.
class FlashOrder {
 public:
  FlashOrder(const FlashProblem& problem, int tile_queries, int multiprocessors)
      : heads_(problem.query_heads) {
    const int tiles = ceil_div(problem.queries, tile_queries);
    const int batch_heads = problem.batch * problem.query_heads;
    in_pairs_ = problem.causal && tiles * batch_heads > multiprocessors;
    shares_of_head_ = Divisor(in_pairs_ ? ceil_div(tiles, 2) : tiles);
    shares_ = shares_of_head_.value() * batch_heads;
  }

  int shares() const { return shares_; }

  template <int kQueries, int kKeys, class Visit>
  CUINFER_DEVICE void for_own_work(const FlashProblem& problem, Visit visit) const {
    for (int turn = block_index(); turn < shares_; turn += block_count()) {
      const int share = problem.backwards ? shares_ - 1 - turn : turn;
      const int batch_head = shares_of_head_.divide(share);
      const int batch = heads_.divide(batch_head);
      const SequenceHead sequence =
          sequence_head(problem, batch, batch_head - batch * heads_.value());
      const int early = share - batch_head * shares_of_head_.value();
      const int late = ceil_div(sequence.queries, kQueries) - 1 - early;
      if (late < (in_pairs_ ? early : 0)) continue;  // a short sequence of a packed batch
#pragma unroll 1
      for (int tile = late;; tile = early) {
        const int first = tile * kQueries;
        const int key_tiles = sequence.key_tiles(first + kQueries, kKeys, problem.causal);
        visit(FlashWork{sequence, first, sequence.keys > 0 ? key_tiles : 0});
        if (!in_pairs_ || tile == early) break;
      }
    }
  }

 private:
  Divisor heads_;
  Divisor shares_of_head_;
  int shares_;
  bool in_pairs_;
};

}  // namespace cuinfer
