#include "gemm/sm90/kernel.cuh"

template void cuinfer::gemm_sm90<cuinfer::kTurns64x64>(const GemmProblem&, cudaStream_t);
