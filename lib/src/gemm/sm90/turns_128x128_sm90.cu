#include "gemm/sm90/kernel.cuh"

template void cuinfer::gemm_sm90<cuinfer::kTurns128x128>(const GemmProblem&, cudaStream_t);
