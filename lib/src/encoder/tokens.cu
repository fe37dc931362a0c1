#include "encoder/tokens.h"

#include "device/reduce.h"
#include "encoder/state.h"

namespace cuinfer {
namespace {

struct OffsetsKernel {
  static constexpr int kThreads = kWarpSize;
  static constexpr int kBlocksPerMultiprocessor = 1;
  static constexpr int kLoads = 8;  // in flight

  const int* lengths;
  int batch;
  int length;
  int* offsets;

  CUINFER_DEVICE void operator()() const {
    int total = 0;
    for (int first = lane_index(); first - lane_index() < batch; first += kLoads * kWarpSize) {
      int loaded[kLoads];
#pragma unroll
      for (int i = 0; i < kLoads; ++i) loaded[i] = lengths[least(first + i * kWarpSize, batch - 1)];
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        const int sequence = first + i * kWarpSize;
        const int own = sequence < batch ? least(greatest(loaded[i], 0), length) : 0;
        const int offset = total + sum_of_lower_lanes(own);
        if (sequence < batch) offsets[sequence] = offset;
        total = shuffle(offset + own, kWarpSize - 1);
      }
    }
    if (lane_index() == 0) offsets[batch] = total;
  }
};

// A warp for each token, and a lane for each run of 8 columns.
struct EmbeddingKernel {
  static constexpr int kThreads = 256;
  static constexpr int kBlocksPerMultiprocessor = 4;
  static constexpr int kWarps = kThreads / kWarpSize;
  static constexpr int kSpan = kWarpSize * kRunColumns;
  static constexpr int kLoads = 3;  // spans in flight
  static constexpr int kLanesOfGroup = kGroupColumns / kRunColumns;
  using Halves = Packet<__half, kRunColumns>;

  TokenEmbedding problem;
  Divisor length;

  CUINFER_DEVICE void operator()() const {
    const int token = block_index() * kWarps + warp_index();
    const int sequence = length.divide(token);
    if (sequence >= problem.rows.batch) return;
    const int position = token - sequence * length.value();
    const int row = problem.rows.row(sequence, position);
    if (row < 0) return;

    const EncoderTables& tables = problem.tables;
    const int id = problem.tokens[token];
    const int segment = problem.segments ? problem.segments[token] : 0;
    const bool is_valid =
        id >= 0 && id < tables.tokens.rows && segment >= 0 && segment < tables.segments.rows;
    const int64_t pitch = problem.state.pitch;
    for (int first = lane_index() * kRunColumns; first - lane_index() * kRunColumns < pitch;
         first += kLoads * kSpan) {
      Halves loaded[kLoads][3];
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        const int column = least(first + i * kSpan, problem.state.pitch - kRunColumns);
        loaded[i][0] = Halves::read(tables.tokens.data, (is_valid ? id : 0) * pitch + column);
        loaded[i][1] = Halves::read(tables.positions.data, position * pitch + column);
        loaded[i][2] =
            Halves::read(tables.segments.data, (is_valid ? segment : 0) * pitch + column);
      }
      sync_warp();  // keeps the loads together
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        float z[kRunColumns];
#pragma unroll
        for (int e = 0; e < kRunColumns; ++e) {
          z[e] = is_valid ? loaded[i][0][e] + loaded[i][1][e] + loaded[i][2][e] : NAN;
        }
        write_run(z, row, first + i * kSpan);
      }
    }
  }

  // For the whole warp. Lanes past the pitch write nothing.
  CUINFER_DEVICE void write_run(const float (&z)[kRunColumns], int row, int column) const {
    const EncoderState& state = problem.state;
    float sum = 0;
    float squares = 0;
#pragma unroll
    for (const float value : z) {
      sum += value;
      squares = fmaf(value, value, squares);
    }
    const Packet<float, 2> part = {
        {reduce<kLanesOfGroup>(sum, Sum{}), reduce<kLanesOfGroup>(squares, Sum{})}};
    if (column >= state.pitch) return;
    if (column % kGroupColumns == 0) part.write(state.part(row, column / kGroupColumns), 0);
    write_floats<__half>(z, state.sums, state.sum_offset(row, column));
    float levels[kRunColumns];
    read_floats<float>(levels, problem.tables.first_inverse_steps, column);
#pragma unroll
    for (int e = 0; e < kRunColumns; ++e) levels[e] *= z[e];
    nearest_codes(levels).write(state.codes, int64_t{row} * state.pitch + column);
  }
};

}  // namespace

void find_offsets(const int* lengths, int batch, int length, int* offsets, cudaStream_t stream) {
  launch(OffsetsKernel{lengths, batch, length, offsets}, 1, 0, stream);
}

void embed_tokens(const TokenEmbedding& embedding, cudaStream_t stream) {
  const TokenRows& rows = embedding.rows;
  launch(EmbeddingKernel{embedding, Divisor(rows.length)},
         ceil_div(rows.batch * rows.length, EmbeddingKernel::kWarps), 0, stream);
}

}  // namespace cuinfer
