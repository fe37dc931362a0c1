#include <vector>

#include <cuinfer_reference/arithmetic.h>
#include <cuinfer_reference/bert.h>
#include <cuinfer_reference/row.h>

#include "inputs.h"

namespace cuinfer::reference::bert {
namespace {

constexpr float kEpsilon = 1e-12F;

// Calls use(first, x, y) for each token, where `first` is its place in the result.
template <class Use>
void normalise_rows(const ResidualNorm& op, Rows rows, Use use) {
  const int64_t width = op.input.columns;
  const std::vector<double> scale = read_vector(op.scale, 0, width);
  const std::vector<double> bias = read_vector(op.bias, 0, width);
  const std::vector<double> colsum = read_vector(op.colsum, 0, width);
  std::vector<double> input(width);
  std::vector<double> residual(width);
  std::vector<Bounded> x(width);
  std::vector<Bounded> y(width);
  for (int64_t token = rows.begin; token < rows.end; ++token) {
    op.input.read(token, 0, input);
    if (op.residual) op.residual.read(token * width, 1, residual);
    for (int64_t j = 0; j < width; ++j) {
      x[j] =
          add(fusable_product({op.dequant_scale}, {to_fp32(input[j])}), {residual[j]}, {colsum[j]});
    }
    layer_norm_row(x, scale, bias, kEpsilon, y);
    use((token - rows.begin) * width, x, y);
  }
}

}  // namespace

void residual_norm(const ResidualNorm& op, Rows rows, std::span<Bounded> output) {
  normalise_rows(op, rows, [&](int64_t first, const auto& /*x*/, const auto& y) {
    std::ranges::copy(y, output.begin() + first);
  });
}

void residual_norm_quantised(const ResidualNorm& op, Rows rows, std::span<Bounded> output,
                             std::span<Bounded> new_residual) {
  const std::vector<double> rho = read_vector(op.residual_bias, 0, op.input.columns);
  normalise_rows(op, rows, [&](int64_t first, const auto& x, const auto& y) {
    const auto& kept = op.post_ln ? y : x;
    for (size_t j = 0; j < y.size(); ++j) {
      output[first + j] = quantise(y[j], op.quant_scale);
      new_residual[first + j] = add(kept[j], {rho[j]});
    }
  });
}

}  // namespace cuinfer::reference::bert
