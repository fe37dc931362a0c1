// The dense kernels behind product.h. Each writes the row-major [rows, columns] matrix of dot
// products of the rows of `left` [rows, depth] with those of `right` [columns, depth].
#pragma once

#include <cstdint>

namespace cuinfer::reference {

struct TileShape {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
};

// On Eigen.
void multiply_tile(TileShape shape, const double* left, const double* right, double* out);
// On oneDNN.
void multiply_tile(TileShape shape, const float* left, const float* right, float* out);

}  // namespace cuinfer::reference
