#include "device/cuda/tensor_map.h"

#include "core/error.h"
#include "device/card.h"
#include "device/cuda/runtime.h"

namespace cuinfer {

CUtensorMap tensor_map(const ByteMatrix& matrix, int box_bytes, int box_lines) {
  static const auto encode = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(
      driver_function("cuTensorMapEncodeTiled"));
  const bool batched = matrix.batch_stride != 0;
  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(matrix.line_bytes),
                              static_cast<cuuint64_t>(matrix.lines),
                              static_cast<cuuint64_t>(batched ? matrix.batches : 1)};
  const cuuint64_t strides[] = {
      static_cast<cuuint64_t>(matrix.line_stride),
      static_cast<cuuint64_t>(batched ? matrix.batch_stride : matrix.line_stride)};
  const cuuint32_t box[] = {static_cast<cuuint32_t>(box_bytes), static_cast<cuuint32_t>(box_lines),
                            1};
  const cuuint32_t steps[] = {1, 1, 1};
  CUtensorMap map;
  const auto describe = [&] {
    return encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 3, const_cast<void*>(matrix.data), sizes,
                  strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                  box_bytes == 128 ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_64B,
                  CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  CUresult result = describe();
  // A thread whose first CUDA call is this one has no context until the runtime binds it.
  if (result == CUDA_ERROR_INVALID_CONTEXT &&
      cudaSetDevice(current_card().ordinal) == cudaSuccess) {
    result = describe();
  }
  if (result != CUDA_SUCCESS) {
    fail(CUINFER_STATUS_EXECUTION_FAILED, "the driver refused a tensor map with error %d", result);
  }
  return map;
}

}  // namespace cuinfer
