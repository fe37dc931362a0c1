// The reference of cuinferCustomGemm and cuinferCustomGemmEx.
#pragma once

#include <cstdint>
#include <span>

#include <cuinfer_reference/activation.h>
#include <cuinfer_reference/bounded.h>
#include <cuinfer_reference/element.h>
#include <cuinfer_reference/product.h>

namespace cuinfer::reference {

// A batch of column-major matrices, as in BLAS.
struct GemmOperand {
  Array array;
  bool transposed = false;
  int64_t leading = 0;  // elements from one stored column to the next
  int64_t stride = 0;   // elements from one matrix to the next
};

// c(i,j) = activation(alpha * sum over l of a(i,l) * b(l,j) + beta * c(i,j) + bias[i])
struct Gemm {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  GemmOperand a;
  GemmOperand b;
  GemmOperand c;  // before the call; only its type counts if beta is 0
  Array bias;
  double alpha = 1;  // alpha and beta are numbers of the call's scale type
  double beta = 0;
  bool integer_scales = false;  // the scale type is int32
  Activation activation = Activation::none;
  float output_scale = 1;  // of the quantiser, for an int8 C
};

// How the results become stored elements.
Rounding gemm_rounding(Type c_type);

// Row g * n + j of the result is column j of batch g, and has m values.
void gemm(const Gemm& problem, Rows rows, std::span<Bounded> out,
          Engine engine = Engine::automatic);

}  // namespace cuinfer::reference
