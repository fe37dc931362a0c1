#include "gemm/sm90/kernel.cuh"

template void cuinfer::gemm_sm90<cuinfer::kF16Operands>(const GemmProblem&, cudaStream_t);
