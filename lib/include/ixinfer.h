/* The ixinfer API for NVIDIA GPUs, in C and C++. Link with -lcuinfer.
 *
 * Rules for every function:
 * - Arrays are device memory unless a function says otherwise. [a,b,c] is a dense array whose last
 *   index is contiguous. Any size and any element-aligned pointer works.
 * - Work is queued on a stream and not awaited, so calls can be captured in a CUDA graph.
 * - A NULL handle or required pointer, a negative size, an unknown enum value or sizes that
 *   contradict each other give BAD_PARAM, and nothing is written. A failed launch gives
 *   EXECUTION_FAILED. cuinferExtGetLastErrorMessage() in ixinfer_ext.h has the cause in words.
 * - A call with an empty output succeeds, whatever its data pointers are.
 * - Buffers may overlap only where a function says so, and then as identical pointers.
 *
 * "Guess:" marks a rule for which no public user of the API gives evidence. */
#ifndef CUINFER_H_
#define CUINFER_H_

#include "ixinfer/bert.h"
#include "ixinfer/core.h"
#include "ixinfer/gemm.h"
#include "ixinfer/normalization.h"
#include "ixinfer/tensor.h"

#endif /* CUINFER_H_ */
