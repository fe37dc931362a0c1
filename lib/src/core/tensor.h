#pragma once

#include <array>
#include <cstdint>

#include <ixinfer/tensor.h>

#include "core/types.h"

struct cuinferTensorStruct {
  cuinferDataType_t type = CUINFER_DATA_FLOAT;
  int rank = 0;  // 0 until the descriptor is set
  std::array<int64_t, CUINFER_DIM_MAX> dims{};
  std::array<int64_t, CUINFER_DIM_MAX> strides{};  // in elements; a vector type's are its vectors
  size_t bytes = 0;
  cuinferTensorFormat_t format = CUINFER_TENSOR_NCHW;  // also if it was set by strides
};

namespace cuinfer {

using Tensor = cuinferTensorStruct;

// Throws BAD_PARAM if the descriptor is NULL or was never set.
const Tensor& tensor_of(const Tensor* descriptor, const char* name);

void require_data_type(const cuinferDataType_t& type, const char* name);

// Throws NOT_SUPPORTED for any but FLOAT, HALF and BFLOAT16.
Type float_type(const cuinferDataType_t& type, const char* name);

// Of one channel: INT8x4 gives i8.
Type element_type(cuinferDataType_t type);
// The channels in one element: 4 or 32 for a vector type, and otherwise 1.
int vector_width(cuinferDataType_t type);

// These throw BAD_PARAM. `names` is such as "xDesc and yDesc".
void require_same_dimensions(const Tensor& one, const Tensor& other, const char* names);
// For tensors of one shape that may be one array, but only with one type and the same strides.
void require_same_if_in_place(const Tensor& input, const void* x, const Tensor& output,
                              const void* y, const char* names);
// A blend factor: a double for f64 tensors, and otherwise a float.
double host_scalar(const void* pointer, Type tensor_type, const char* name);

}  // namespace cuinfer
