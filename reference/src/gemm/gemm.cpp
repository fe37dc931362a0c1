#include <cuinfer_reference/gemm.h>

#include <stdexcept>
#include <vector>

#include <cuinfer_reference/arithmetic.h>

namespace cuinfer::reference {
namespace {

// One matrix of a batch, whose elements (r, s) are [r + s * leading] unless it is transposed.
Matrix matrix_of(const GemmOperand& operand, int64_t batch, int64_t rows, int64_t columns) {
  return {operand.array,
          batch * operand.stride,
          rows,
          columns,
          operand.transposed ? operand.leading : 1,
          operand.transposed ? 1 : operand.leading};
}

bool stays_integer(const Gemm& problem) {
  if (problem.c.array.type != Type::i32) return false;
  const bool plain = !problem.bias && problem.activation == Activation::none;
  return problem.integer_scales ||
         (plain && problem.alpha == 1 && (problem.beta == 0 || problem.beta == 1));
}

uint32_t wrapped(double integer) { return static_cast<uint32_t>(static_cast<int64_t>(integer)); }

// Turns the sums of one column of C into its results.
class Epilogue {
 public:
  explicit Epilogue(const Gemm& problem) : problem_(problem), bias_(problem.m), old_(problem.m) {
    if (problem.bias) problem.bias.read(0, 1, bias_);
  }

  void apply(int64_t batch, int64_t j, std::span<Bounded> column) {
    if (problem_.beta != 0) {
      const Matrix c = matrix_of(problem_.c, batch, problem_.m, problem_.n);
      c.array.read(c.offset + j * c.column_stride, c.row_stride, old_);
    }
    if (stays_integer(problem_)) {
      scale_integers(column);
      return;
    }
    scale_floats(column);
    const bool quantised = problem_.c.array.type == Type::i8;
    activate(problem_.activation, quantised ? Accuracy::coarse : Accuracy::fine, column);
    if (quantised) {
      for (Bounded& x : column) x = quantise(x, problem_.output_scale);
    }
  }

 private:
  void scale_integers(std::span<Bounded> column) const {
    for (size_t i = 0; i < column.size(); ++i) {
      column[i].value = static_cast<int32_t>(wrapped(problem_.alpha) * wrapped(column[i].value) +
                                             wrapped(problem_.beta) * wrapped(old_[i]));
    }
  }

  void scale_floats(std::span<Bounded> column) const {
    const Bounded alpha{problem_.alpha};
    const Bounded beta{problem_.beta};
    for (size_t i = 0; i < column.size(); ++i) {
      // An integer sum, like an int32 C, is converted to fp32 first.
      const Bounded sum = column[i].bound == 0 ? rounded(column[i]) : column[i];
      column[i] = beta.value == 0 ? multiply_add(alpha, sum, {bias_[i]})
                                  : add(fusable_product(alpha, sum),
                                        fusable_product(beta, {to_fp32(old_[i])}), {bias_[i]});
    }
  }

  const Gemm& problem_;
  std::vector<double> bias_;
  std::vector<double> old_;
};

void sums_of(const Matrix& left, const Matrix& right, std::span<Bounded> out, Engine engine) {
  if (left.array.type != Type::i8 || right.array.type != Type::i8) {
    float_product(left, right, out, engine);
    return;
  }
  thread_local std::vector<int32_t> sums;
  sums.resize(out.size());
  integer_product(left, right, sums, engine);
  std::transform(sums.begin(), sums.end(), out.begin(),
                 [](int32_t sum) { return Bounded{static_cast<double>(sum)}; });
}

}  // namespace

Rounding gemm_rounding(Type c_type) {
  return c_type == Type::i8 ? Rounding::half_up_127 : Rounding::nearest_even;
}

void gemm(const Gemm& problem, Rows rows, std::span<Bounded> out, Engine engine) {
  const int64_t m = problem.m;
  if (static_cast<int64_t>(out.size()) != rows.size() * m) {
    throw std::invalid_argument("a GEMM gives m values for each row");
  }
  if (out.empty()) return;
  Epilogue epilogue(problem);
  for (int64_t row = rows.begin; row < rows.end;) {
    const int64_t batch = row / problem.n;
    const Rows columns{row % problem.n, std::min(problem.n, rows.end - batch * problem.n)};
    const auto part = out.subspan((row - rows.begin) * m, columns.size() * m);
    sums_of(matrix_of(problem.b, batch, problem.k, problem.n).transposed().slice(columns),
            matrix_of(problem.a, batch, m, problem.k), part, engine);
    for (int64_t j = columns.begin; j < columns.end; ++j) {
      epilogue.apply(batch, j, part.subspan((j - columns.begin) * m, m));
    }
    row += columns.size();
  }
}

}  // namespace cuinfer::reference
