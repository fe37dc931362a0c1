// Descriptions of global memory for Hopper's tensor memory accelerator (TMA).
#pragma once

#include <cstdint>

#include <cuda.h>

namespace cuinfer {

// Batches of lines of bytes. Strides are multiples of 16; a batch stride of 0 gives a single batch.
struct ByteMatrix {
  const void* data;
  int line_bytes;
  int lines;
  int batches;
  int64_t line_stride;
  int64_t batch_stride;
};

// Coordinates are (byte, line, batch). A box is 64 or 128 bytes wide, and is swizzled over that
// width in shared memory. Outside the matrix, loads give zeros and stores are dropped, except that
// a store fills the last 16 bytes of a line whole.
CUtensorMap tensor_map(const ByteMatrix& matrix, int box_bytes, int box_lines);

}  // namespace cuinfer
