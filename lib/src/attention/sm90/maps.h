// The arrays of a FlashProblem as TMA sees them: (byte, row, head, batch).
//
// TMA clips a box at the end of an axis, and a packed sequence ends where only the GPU knows. So a
// packed map has `bound` rows, starts as many before the array, and has a batch axis that steps by
// one row. Batch `first + length` then has the sequence as its last `length` rows.
//
// A load that lies wholly outside a map reads the map's first address, which here may be unmapped.
// So every box that is loaded has a row of its sequence.
#pragma once

#include "attention/sm90/work.h"
#include "device/hopper.h"

namespace cuinfer {

template <class Rows>
CUtensorMap map_of_rows(const FlashProblem& problem, const Rows& rows, int heads, int bound,
                        int box_rows) {
  const int bytes =
      size_of(std::is_same_v<Rows, OutputRows> ? problem.output_type() : problem.type);
  const int line_bytes = problem.width * bytes;
  const auto axis = [&](int size, int64_t stride) {
    return ByteTensor::Axis{size, size > 1 ? stride * bytes : line_bytes};
  };
  ByteTensor tensor = {rows.data,
                       line_bytes,
                       {axis(bound, rows.row_stride), axis(heads, rows.head_stride),
                        axis(problem.batch, rows.batch_stride)}};
  if (problem.is_packed()) {
    const uintptr_t start =
        reinterpret_cast<uintptr_t>(rows.data) - bound * rows.row_stride * bytes;
    tensor.data = reinterpret_cast<const void*>(start);  // NOLINT(performance-no-int-to-ptr)
    const int64_t last_batch = least<int64_t>(int64_t{problem.batch} * bound, INT_MAX - 1);
    tensor.axes[2] = axis(static_cast<int>(last_batch) + 1, rows.row_stride);
  }
  return tensor_map(tensor, box_rows);
}

// Where a work's first query lies in the maps of the queries and of the output.
CUINFER_DEVICE BoxCorner query_corner(const FlashProblem& problem, const FlashWork& work) {
  const SequenceHead& sequence = work.sequence;
  return {0, problem.queries - sequence.queries + work.first_query, sequence.head,
          problem.is_packed() ? sequence.first_query + sequence.queries : sequence.batch};
}

// Where a sequence's first key and value lie.
CUINFER_DEVICE BoxCorner key_corner(const FlashProblem& problem, const SequenceHead& sequence,
                                    int key_head) {
  return {0, problem.keys - sequence.keys, key_head,
          problem.is_packed() ? sequence.first_key + sequence.keys : sequence.batch};
}

}  // namespace cuinfer
