// How the encoder lays out its weights and activations.
//
// A warp finishes the sums of a product in groups of 16 rows by 64 columns. The weights are
// reordered so that what a lane holds of a row is two runs of 8 neighbouring columns, which it
// stores straight from its registers. Widths and row counts are padded to whole tiles, so no store
// has a condition. Padded columns hold zeros, and padded rows anything.
#pragma once

#include "core/types.h"

namespace cuinfer {

constexpr int kGroupRows = 16;
constexpr int kGroupColumns = 64;
constexpr int kRunColumns = 8;

constexpr int padded_width(int width) { return ceil_div(width, 128) * 128; }
constexpr int padded_rows(int rows) { return ceil_div(rows, 256) * 256; }

// What a product writes.
enum class ProductKind : uint8_t { qkv, features, state };

// The floats that a product has for each column.
enum Term : uint8_t { kScaleTerm, kBiasTerm, kCodeTerm, kResidualTerm };
CUINFER_HOST_DEVICE constexpr int term_count(ProductKind kind) {
  return kind == ProductKind::qkv ? 2 : kind == ProductKind::features ? 3 : 4;
}

// Where a column lies in its group. Four lanes together store 64 neighbouring bytes: a run each of
// halves, or both their runs of codes.
struct ColumnPlace {
  int group;
  int run;   // 0 or 1
  int lane;  // 0 to 3
  int index;

  CUINFER_HOST_DEVICE ColumnPlace(ProductKind kind, int column)
      : group(column / kGroupColumns),
        run(kind == ProductKind::qkv ? column / 32 % 2 : column / 8 % 2),
        lane(kind == ProductKind::qkv ? column / 8 % 4 : column / 16 % 4),
        index(column % kRunColumns) {}

  // That of its weights, by the layout of the sums of mma().
  CUINFER_HOST_DEVICE int weight_row() const {
    return group * kGroupColumns + run * 32 + index / 2 * 8 + lane * 2 + index % 2;
  }

  // Terms are [group][run][index / 4][term][lane][index % 4].
  CUINFER_HOST_DEVICE int term_offset(ProductKind kind, int term) const {
    return (((group * 2 + run) * 2 + index / 4) * term_count(kind) + term) * 16 + lane * 4 +
           index % 4;
  }
};

// The state of ixinfer/ext_encoder.h.
struct EncoderState {
  // Half [rows / 16][groups][run][row % 16][lane][index], so that a warp's access is contiguous.
  void* sums;
  int8_t* codes;  // [rows][pitch]
  // [rows / 16][groups][row % 16][2]: the sums of z and of z * z over a group's columns. Every
  // tiling has the same groups, and so rounds alike.
  float* parts;
  // [rows][2]. The product that reads the codes leaves each row's Normalizer here, for the product
  // that takes the state as its residual and replaces its parts.
  float* normalizers;
  int pitch;
  float inverse_width;
  float epsilon;

  CUINFER_HOST_DEVICE int groups() const { return pitch / kGroupColumns; }

  CUINFER_HOST_DEVICE int64_t group_index(int row, int group) const {
    return int64_t{row / kGroupRows} * groups() + group;
  }

  CUINFER_HOST_DEVICE int64_t sum_offset(int row, int column) const {
    const ColumnPlace place(ProductKind::state, column);
    return ((group_index(row, place.group) * 2 + place.run) * kGroupRows + row % kGroupRows) * 32 +
           place.lane * kRunColumns + place.index;
  }

  CUINFER_HOST_DEVICE float* part(int row, int group) const {
    return parts + (group_index(row, group) * kGroupRows + row % kGroupRows) * 2;
  }
};

// Which row of the activations each real token has.
struct TokenRows {
  int batch;
  int length;
  const int* offsets;  // [batch + 1], or null if every sequence is whole

  // -1 for padding.
  CUINFER_HOST_DEVICE int row(int sequence, int position) const {
    if (offsets == nullptr) return sequence * length + position;
    const int row = offsets[sequence] + position;
    return row < offsets[sequence + 1] ? row : -1;
  }
};

}  // namespace cuinfer
