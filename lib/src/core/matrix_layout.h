// Where element (row, column) of a matrix lies, for row-major, COL32 and per-head storage.
#pragma once

#include "core/error.h"
#include "core/types.h"

namespace cuinfer {

// Rows and columns both come in blocks, and the offset is the sum of a row part and a column part.
struct MatrixLayout {
  Divisor row_block{INT32_MAX};
  Divisor column_block{INT32_MAX};
  int64_t row_block_stride = 0;
  int64_t column_block_stride = 0;
  int64_t row_stride = 0;

  CUINFER_HOST_DEVICE int64_t row_offset(int row) const {
    const int block = row_block.divide(row);
    return block * row_block_stride + (row - block * row_block.value()) * row_stride;
  }

  CUINFER_HOST_DEVICE int64_t column_offset(int column) const {
    const int block = column_block.divide(column);
    return block * column_block_stride + (column - block * column_block.value());
  }

  // Whether each run of `count` columns that starts at a multiple of `count` is contiguous and
  // aligned.
  bool has_runs_of(int count) const {
    return row_stride % count == 0 && row_block_stride % count == 0 &&
           column_block_stride % count == 0;
  }
};

// Row-major, or COL32 if the flag named `flag_name` is set.
inline MatrixLayout token_layout(int rows, int columns, bool col32 = false,
                                 const char* flag_name = "") {
  if (!col32) return {.row_stride = columns};
  if (columns % 32 != 0) {
    fail(CUINFER_STATUS_BAD_PARAM, "%s needs a width that is a multiple of 32, not %d", flag_name,
         columns);
  }
  return {.column_block = Divisor(32), .column_block_stride = int64_t{32} * rows, .row_stride = 32};
}

// [B,N,S,D], seen as B * S rows of N * D columns. No size may be zero.
inline MatrixLayout head_layout(int length, int heads, int head_width) {
  const int64_t head_elements = int64_t{length} * head_width;
  return {.row_block = Divisor(length),
          .column_block = Divisor(head_width),
          .row_block_stride = head_elements * heads,
          .column_block_stride = head_elements,
          .row_stride = head_width};
}

}  // namespace cuinfer
