#include <Eigen/Core>

#include "engines.h"

namespace cuinfer::reference {

void multiply_tile(TileShape shape, const double* left, const double* right, double* out) {
  using Dense = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const Dense> a(left, shape.rows, shape.depth);
  const Eigen::Map<const Dense> b(right, shape.columns, shape.depth);
  Eigen::Map<Dense>(out, shape.rows, shape.columns).noalias() = a * b.transpose();
}

}  // namespace cuinfer::reference
