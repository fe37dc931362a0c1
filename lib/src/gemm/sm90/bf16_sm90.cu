#include "gemm/sm90/kernel.cuh"

template void cuinfer::gemm_sm90<cuinfer::kBf16Operands>(const GemmProblem&, cudaStream_t);
