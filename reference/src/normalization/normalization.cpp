#include <cuinfer_reference/normalization.h>

#include <vector>

#include <cuinfer_reference/arithmetic.h>
#include <cuinfer_reference/row.h>

namespace cuinfer::reference {
namespace {

std::vector<double> vector_or(Array array, int64_t size, double fallback) {
  std::vector<double> values(size, fallback);
  if (array) array.read(0, 1, values);
  return values;
}

}  // namespace

void float_layer_norm(const FloatLayerNorm& problem, Rows rows, std::span<Bounded> x,
                      std::span<Bounded> y) {
  const int64_t hidden = problem.hidden;
  const std::vector<double> scale = vector_or(problem.scale, hidden, 1);
  const std::vector<double> bias = vector_or(problem.bias, hidden, 0);
  const std::vector<double> residual_bias = vector_or(problem.residual_bias, hidden, 0);
  std::vector<double> input(hidden);
  std::vector<double> residual(hidden);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    problem.input.read(row * hidden, 1, input);
    if (problem.residual) problem.residual.read(row * hidden, 1, residual);
    const int64_t first = (row - rows.begin) * hidden;
    const std::span<Bounded> sum = x.subspan(first, hidden);
    for (int64_t j = 0; j < hidden; ++j) {
      sum[j] = add({input[j]}, {residual[j]}, {residual_bias[j]});
    }
    layer_norm_row(sum, scale, bias, problem.epsilon, y.subspan(first, hidden));
  }
}

void quantised_softmax(const QuantisedSoftmax& problem, std::span<const double> x,
                       std::span<Bounded> y) {
  (problem.logarithm ? log_softmax_row : softmax_row)(x, problem.x_scale, y);
  const double inverse = 1.0 / problem.y_scale;
  for (Bounded& p : y) {
    // A fast division is good to 2 ulp. The zero point is added to an integer, so it costs nothing.
    p = {p.value * inverse + problem.zero_point, (p.bound + compounded(4) * reach(p)) * inverse};
  }
}

}  // namespace cuinfer::reference
