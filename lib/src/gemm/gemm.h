// A matrix product, as the kernels see it: c(i,j) = epilogue(sum over l of a(i,l) * b(j,l)).
#pragma once

#include "core/activation.h"
#include "core/dispatch.h"
#include "core/types.h"

namespace cuinfer {

// Element (line, l) of batch g is at g * batch_stride + (k_major ? line * stride + l : line + l *
// stride).
struct GemmOperand {
  const void* data;
  int64_t stride;
  int64_t batch_stride;
  bool k_major;
};

struct GemmScalars {
  Type type = Type::f32;
  uint32_t alpha = 0;  // the bits of a value that was given on the host
  uint32_t beta = 0;
  const void* device_alpha = nullptr;  // if set, both are read from the device instead
  const void* device_beta = nullptr;
};

struct GemmEpilogue {
  void* c;
  Type type;
  int64_t i_stride;
  int64_t j_stride;
  int64_t batch_stride;
  GemmScalars scalars;
  bool beta_scales_output = false;  // and C is not read
  const void* bias = nullptr;
  Type bias_type = Type::f32;
  Activation activation = Activation::none;
};

struct GemmProblem {
  int m;
  int n;
  int k;
  int batches;
  Type type;  // of both operands
  GemmOperand a;
  GemmOperand b;
  GemmEpilogue epilogue;
  void* workspace = nullptr;
  int last_batch_shortfall =
      0;  // how much less than k its sums are, when batches are slices of one sum
  // If set, whole tiles from j = *live_n on are left out, and there is one batch. A kernel reads it
  // before the one before it has finished, so it must be older than that one.
  const int* live_n = nullptr;
  bool backwards = false;  // a wish that the last j be taken first
};

const Implementations<GemmProblem>& gemm_implementations();

// Whether every line of the operand starts at a multiple of `bytes`.
inline bool lines_aligned(const GemmOperand& operand, Type type, int bytes) {
  return aligned({operand.data}, bytes) &&
         (operand.stride | operand.batch_stride) * size_of(type) % bytes == 0;
}

// The portable kernels.
template <int kTile>
void gemm_mma(const GemmProblem& problem, cudaStream_t stream);
bool suits_large_tiles(const GemmProblem& problem);  // of gemm_mma
void gemm_fp32(const GemmProblem& problem, cudaStream_t stream);
void gemm_split_k(const GemmProblem& problem, cudaStream_t stream);

// How many slices gemm_split_k cuts the sum into; 1 where that does not pay. Each takes 4mn bytes.
int gemm_slices(int m, int n, int k);

}  // namespace cuinfer
