// Where element (row, column) of a matrix lies, for row-major, COL32 and per-head storage.
#pragma once

#include "core/error.h"
#include "core/types.h"

namespace cuinfer {

// Rows and columns both come in blocks, and each block starts `skip` elements later than it would
// in a plain matrix. The offset is the sum of a row part and a column part.
struct MatrixLayout {
  Divisor row_block{INT32_MAX};
  Divisor column_block{INT32_MAX};
  uint64_t row_block_skip = 0;
  uint64_t column_block_skip = 0;
  uint32_t row_stride = 0;

  // For a row of the first block. Unsigned products take the fewest instructions.
  CUINFER_HOST_DEVICE int64_t plain_row_offset(int row) const {
    return static_cast<int64_t>(uint64_t{row_stride} * static_cast<uint32_t>(row));
  }
  CUINFER_HOST_DEVICE int64_t row_offset(int row) const {
    return plain_row_offset(row) + skipped(row_block, row_block_skip, row);
  }
  CUINFER_HOST_DEVICE int64_t column_offset(int column) const {
    return static_cast<uint32_t>(column) + skipped(column_block, column_block_skip, column);
  }

  // Whether each run of `count` columns that starts at a multiple of `count` is contiguous and
  // aligned.
  bool has_runs_of(int count) const {
    return row_stride % count == 0 && row_block_skip % count == 0 && column_block_skip % count == 0;
  }

 private:
  static CUINFER_HOST_DEVICE int64_t skipped(const Divisor& block, uint64_t skip, int index) {
    return static_cast<int64_t>(skip * static_cast<uint32_t>(block.divide(index)));
  }
};

// Row-major, or COL32 if the flag named `flag_name` is set.
inline MatrixLayout token_layout(int rows, int columns, bool col32 = false,
                                 const char* flag_name = "") {
  if (!col32) return {.row_stride = static_cast<uint32_t>(columns)};
  if (columns % 32 != 0) {
    fail(CUINFER_STATUS_BAD_PARAM, "%s needs a width that is a multiple of 32, not %d", flag_name,
         columns);
  }
  return {.column_block = Divisor(32),
          .column_block_skip = uint64_t{32} * (rows - 1),
          .row_stride = 32};
}

// [B,N,S,D], seen as B * S rows of N * D columns. No size may be zero.
inline MatrixLayout head_layout(int length, int heads, int head_width) {
  const auto width = static_cast<uint32_t>(head_width);
  return {.row_block = Divisor(length),
          .column_block = Divisor(head_width),
          .row_block_skip = uint64_t{width} * length * (heads - 1),
          .column_block_skip = uint64_t{width} * (length - 1),
          .row_stride = width};
}

}  // namespace cuinfer
