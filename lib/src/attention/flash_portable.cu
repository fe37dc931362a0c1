// Flash attention for any card. A block keeps a tile of queries in shared memory, and streams the
// keys and values past it. Each of the two has one buffer, which fills while the other is in use.
#include "attention/flash_products.h"
#include "device/element.h"

namespace cuinfer {
namespace {

// Heads narrower than kWidth are padded with zeros.
template <class T, int kWidth>
struct FlashKernel {
  static constexpr int kWarps = 4;
  static constexpr int kThreads = kWarps * kWarpSize;
  static constexpr int kBlocksPerMultiprocessor = 2;

  static constexpr int kRowBytes = kWidth * sizeof(T);
  // The sums of a wide head are too many for one warp. kParts warps then take the same queries, and
  // a part of the output's columns each.
  static constexpr int kParts = greatest(kRowBytes / 512, 1);
  static constexpr int kColumns = kWidth / kParts;
  static constexpr int kRowTiles = sizeof(T) == 2 && kWidth <= 128 ? 2 : 1;  // of a warp
  static constexpr int kQueries = 16 * kRowTiles * kWarps / kParts;
  static constexpr int kKeys = kParts > 1 ? 16 : kRowBytes > 128 ? 32 : 64;

  static constexpr int kPiece = kWidestAccess / sizeof(T);
  static constexpr int kPitch = kWidth + kPiece;  // so that 8 rows lie in different banks
  static constexpr int kSharedBytes = (kQueries + 2 * kKeys) * kPitch * sizeof(T);

  using Products = FlashProducts<T, kWidth, kPitch>;
  using Sums = float[kRowTiles][kColumns / 8][4];

  FlashProblem problem;
  int query_tiles;
  bool in_pieces;  // every row is made of aligned pieces of 16 bytes
  bool plain;

  CUINFER_DEVICE void operator()() const {
    // Under causality the last queries have the most work, so they start first.
    const int first_query = (query_tiles - 1 - block_index() % query_tiles) * kQueries;
    const int batch_head = block_index() / query_tiles;
    const SequenceHead sequence =
        sequence_head(problem, batch_head / problem.query_heads, batch_head % problem.query_heads);
    const int live_queries = sequence.queries - first_query;
    if (live_queries <= 0) return;

    T* const tile = shared_memory<T>();
    const int64_t first_row = int64_t{sequence.first_query} + first_query;
    fetch<kQueries>(tile, problem.query,
                    problem.query.offset(sequence.batch, sequence.head, first_row), live_queries);
    Sums sums = {};
    attend(sums, sequence, first_query);

    const int64_t offset = problem.output.offset(sequence.batch, sequence.head, first_row);
    if constexpr (std::is_same_v<T, __half>) {
      if (problem.gives_codes) return send<int8_t>(sums, offset, least(live_queries, kQueries));
    }
    send<T>(sums, offset, least(live_queries, kQueries));
  }

 private:
  static CUINFER_DEVICE int warp_row() { return warp_index() / kParts * 16 * kRowTiles; }
  static CUINFER_DEVICE int warp_column() { return warp_index() % kParts * kColumns; }

  CUINFER_DEVICE void attend(Sums& sums, const SequenceHead& sequence, int first_query) const {
    const T* const queries = shared_memory<T>() + warp_row() * kPitch;
    T* const keys = shared_memory<T>() + kQueries * kPitch;
    T* const values = keys + kKeys * kPitch;
    const int key_head = sequence.head / (problem.query_heads / problem.key_heads);
    const auto fetch_keys = [&](T* tile, const InputRows& rows, int first) {
      fetch<kKeys>(tile, rows,
                   rows.offset(sequence.batch, key_head, int64_t{sequence.first_key} + first),
                   sequence.keys - first);
    };

    OnlineSoftmax softmax[kRowTiles];
    const int tiles = sequence.key_tiles(first_query + kQueries, kKeys, problem.causal);
    fetch_keys(keys, problem.key, 0);
    for (int tile = 0; tile < tiles; ++tile) {
      const int first_key = tile * kKeys;
      const auto hidden = HiddenKeys<kKeys>::find(problem.mask, sequence, first_key);
      wait_for_tiles();
      fetch_keys(values, problem.value, first_key);
      float scores[kRowTiles][kKeys / 8][4] = {};
      Products::add_scores(scores, queries, keys);
      wait_for_tiles();
      if (tile + 1 < tiles) fetch_keys(keys, problem.key, first_key + kKeys);

      const float factor = plain ? PlainScores::factor(problem) : BiasedScores::factor(problem);
#pragma unroll
      for (int row = 0; row < kRowTiles; ++row) {
        const ScoreCorner corner = {first_query + warp_row() + 16 * row, first_key};
        if (!plain) BiasedScores::apply(scores[row], problem, sequence, corner);
        hidden.hide(scores[row]);
        if (problem.causal) {
          hide_later_keys(scores[row], sequence.position(corner.query) - first_key);
        }
        float correction[2];
        softmax[row].weigh(scores[row], factor, correction);
        scale_rows(sums[row], correction);
      }
      Products::add_values(sums, scores, values + warp_column());
    }
#pragma unroll
    for (int row = 0; row < kRowTiles; ++row) {
      scale_rows(sums[row], {softmax[row].normalizer(0), softmax[row].normalizer(1)});
    }
  }

  static CUINFER_DEVICE void wait_for_tiles() {
    commit_copies();
    wait_for_copies<0>();
    sync_block();
  }

  // Starts to fill a tile with the rows from `offset` on, and with zeros past the first `live`.
  template <int kRows>
  CUINFER_DEVICE void fetch(T* tile, const InputRows& rows, int64_t offset, int live) const {
    const T* const array = static_cast<const T*>(rows.data);
    if (in_pieces) {
      constexpr int kLanes = 8;  // side by side in a row
      const int first_row = thread_index() / kLanes;
      const int first_column = thread_index() % kLanes * kPiece;
      offset += first_row * rows.row_stride;
#pragma unroll 1
      for (int row = first_row; row < kRows; row += kThreads / kLanes) {
#pragma unroll
        for (int step = 0; step < kWidth; step += kLanes * kPiece) {
          const int column = first_column + step;
          const bool inside = row < live && column < problem.width;
          copy_async(tile + row * kPitch + column, array + (inside ? offset + column : 0), !inside);
        }
        offset += kThreads / kLanes * rows.row_stride;
      }
      return;
    }
#pragma unroll 1
    for (int index = thread_index(); index < kRows * kWidth; index += kThreads) {
      const int row = index / kWidth;
      const int column = index % kWidth;
      const bool inside = row < live && column < problem.width;
      tile[row * kPitch + column] = inside ? array[offset + row * rows.row_stride + column] : T{};
    }
  }

  // The output takes the place of the queries, which no warp has read since the last barrier.
  template <class Out>
  CUINFER_DEVICE void send(const Sums& sums, int64_t offset, int rows) const {
    constexpr int kOutPiece = kWidestAccess / sizeof(Out);
    constexpr int kOutPitch = kWidth + kOutPiece;
    Out* const tile = shared_memory<Out>();
    Out* const own =
        tile + (warp_row() + lane_index() / 4) * kOutPitch + warp_column() + lane_index() % 4 * 2;
#pragma unroll
    for (int row = 0; row < 2 * kRowTiles; ++row) {
#pragma unroll
      for (int column = 0; column < kColumns / 8; ++column) {
        const float(&four)[4] = sums[row / 2][column];
        write_pair<Out>(four[row % 2 * 2], four[row % 2 * 2 + 1],
                        own + 8 * row * kOutPitch + 8 * column);
      }
    }
    sync_block();

    const auto copy = [&]<int kCount>() {
#pragma unroll 1
      for (int index = thread_index() * kCount; index < rows * kWidth; index += kThreads * kCount) {
        const int row = index / kWidth;
        const int column = index % kWidth;
        if (column >= problem.width) continue;
        Packet<Out, kCount>::read(tile, row * kOutPitch + column)
            .write(problem.output.data, offset + row * problem.output.row_stride + column);
      }
    };
    if (in_pieces) {
      copy.template operator()<kOutPiece>();
    } else {
      copy.template operator()<1>();
    }
  }
};

template <class T, int kWidth>
void launch_flash(const FlashProblem& problem, cudaStream_t stream) {
  using Kernel = FlashKernel<T, kWidth>;
  const int query_tiles = ceil_div(problem.queries, Kernel::kQueries);
  launch(Kernel{problem, query_tiles, problem.is_in_pieces(), PlainScores::takes(problem)},
         int64_t{query_tiles} * problem.query_heads * problem.batch, Kernel::kSharedBytes, stream);
}

void run(const FlashProblem& problem, cudaStream_t stream) {
  dispatch_type<__half, __nv_bfloat16, float>(problem.type, [&]<class T>(T) {
    if (problem.width <= 64) return launch_flash<T, 64>(problem, stream);
    if (problem.width <= 128) return launch_flash<T, 128>(problem, stream);
    if constexpr (sizeof(T) == 2) {
      if (problem.width <= 192) return launch_flash<T, 192>(problem, stream);
    }
    if (problem.width <= 256) return launch_flash<T, 256>(problem, stream);
    launch_flash<T, kWidestHead>(problem, stream);
  });
}

const char* refusal(const FlashProblem& problem) {
  return problem.type == Type::i8 ? "it takes floating types only" : nullptr;
}

}  // namespace

Implementation<FlashProblem> flash_portable() { return {"flash_portable", run, refusal}; }

}  // namespace cuinfer
