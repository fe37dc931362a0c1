#include "core/tensor.h"

#include <algorithm>
#include <climits>

#include "core/error.h"
#include "core/require_above_zero.h"

namespace cuinfer {
namespace {

struct ElementShape {
  int bytes;
  int channels;
  Type type;
};

// In the order of cuinferDataType_t.
constexpr ElementShape kElements[] = {{4, 1, Type::f32}, {8, 1, Type::f64}, {2, 1, Type::f16},
                                      {1, 1, Type::i8},  {4, 1, Type::i32}, {4, 4, Type::i8},
                                      {1, 1, Type::u8},  {4, 4, Type::u8},  {32, 32, Type::i8},
                                      {2, 1, Type::bf16}};

// What a function calls its dimensions and strides, for messages.
struct Names {
  const char* all_dims;
  const char* dims_and_strides;
  const char* dims[CUINFER_DIM_MAX];
  const char* strides[CUINFER_DIM_MAX];
};

constexpr Names k4dNames = {"n, c, h, w",
                            "n, c, h, w and their strides",
                            {"n", "c", "h", "w"},
                            {"nStride", "cStride", "hStride", "wStride"}};
constexpr Names kNdNames = {
    "the sizes in dimA",
    "dimA and strideA",
    {"dimA[0]", "dimA[1]", "dimA[2]", "dimA[3]", "dimA[4]", "dimA[5]", "dimA[6]", "dimA[7]"},
    {"strideA[0]", "strideA[1]", "strideA[2]", "strideA[3]", "strideA[4]", "strideA[5]",
     "strideA[6]", "strideA[7]"}};

// Elements along an axis: along C, a vector type has fewer than it has channels.
int64_t extent(const Tensor& tensor, int axis) {
  return tensor.dims[axis] / (axis == 1 ? kElements[tensor.type].channels : 1);
}

Tensor shaped(const cuinferDataType_t& dataType, int rank, const int* dimA, const Names& names) {
  require_data_type(dataType, "dataType");
  require_size(rank, "nbDims");
  if (rank < 4 || rank > CUINFER_DIM_MAX) {
    fail(CUINFER_STATUS_NOT_SUPPORTED, "nbDims %d is outside 4 to %d; pad with dimensions of 1",
         rank, CUINFER_DIM_MAX);
  }
  CUINFER_REQUIRE_POINTER(dimA);
  Tensor tensor{.type = dataType, .rank = rank};
  for (int axis = 0; axis < rank; ++axis) {
    require_size(dimA[axis], names.dims[axis]);
    tensor.dims[axis] = dimA[axis];
  }
  if (dimA[1] % kElements[dataType].channels != 0) {
    fail(CUINFER_STATUS_BAD_PARAM, "%s %d is not a multiple of dataType's %d channels",
         names.dims[1], dimA[1], kElements[dataType].channels);
  }
  return tensor;
}

size_t span_bytes(const Tensor& tensor, const Names& names) {
  int64_t count = 1;
  int64_t last = 0;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    count = element_count({count, extent(tensor, axis)}, names.all_dims);
    if (count == 0) return 0;
    last += element_count({extent(tensor, axis) - 1, tensor.strides[axis]}, names.dims_and_strides);
  }
  return element_count({last + 1}, names.dims_and_strides) * kElements[tensor.type].bytes;
}

void assign(Tensor* tensorDesc, Tensor tensor, const Names& names) {
  CUINFER_REQUIRE_POINTER(tensorDesc);
  tensor.bytes = span_bytes(tensor, names);
  *tensorDesc = tensor;
}

Tensor packed(Tensor tensor, const cuinferTensorFormat_t& format, const Names& names) {
  CUINFER_REQUIRE_ENUM(format, CUINFER_TENSOR_NCHW_VECT_C);
  if ((format == CUINFER_TENSOR_NCHW_VECT_C) != (kElements[tensor.type].channels > 1)) {
    fail(CUINFER_STATUS_BAD_PARAM,
         "format NCHW_VECT_C and a dataType of x4 or x32 go only with each other");
  }
  tensor.format = format;
  int64_t stride = 1;
  const auto place = [&](int axis) {
    tensor.strides[axis] = stride;
    stride = element_count({stride, std::max<int64_t>(extent(tensor, axis), 1)}, names.all_dims);
  };
  if (format == CUINFER_TENSOR_NHWC) place(1);
  for (int axis = tensor.rank - 1; axis > 1; --axis) place(axis);
  if (format != CUINFER_TENSOR_NHWC) place(1);
  place(0);
  return tensor;
}

Tensor strided(Tensor tensor, const int* strideA, const Names& names) {
  CUINFER_REQUIRE_POINTER(strideA);
  for (int axis = 0; axis < tensor.rank; ++axis) {
    require_above_zero(strideA[axis], names.strides[axis]);
    tensor.strides[axis] = strideA[axis];
  }
  return tensor;
}

void read(const Tensor& tensor, int count, int* dimA, int* strideA) {
  if (count == 0) return;
  CUINFER_REQUIRE_POINTER(dimA);
  CUINFER_REQUIRE_POINTER(strideA);
  const int64_t widest = *std::max_element(tensor.strides.begin(), tensor.strides.begin() + count);
  if (widest > INT_MAX) {
    fail(CUINFER_STATUS_NOT_SUPPORTED, "stride %ld does not fit an int", widest);
  }
  std::copy_n(tensor.dims.begin(), count, dimA);
  std::copy_n(tensor.strides.begin(), count, strideA);
}

}  // namespace

const Tensor& tensor_of(const Tensor* descriptor, const char* name) {
  require_pointer(descriptor, name);
  if (descriptor->rank == 0) fail(CUINFER_STATUS_BAD_PARAM, "%s was never set", name);
  return *descriptor;
}

Type float_type(const cuinferDataType_t& type, const char* name) {
  require_data_type(type, name);
  switch (type) {
    case CUINFER_DATA_FLOAT:
      return Type::f32;
    case CUINFER_DATA_HALF:
      return Type::f16;
    case CUINFER_DATA_BFLOAT16:
      return Type::bf16;
    default:
      fail(CUINFER_STATUS_NOT_SUPPORTED, "%s %d is not FLOAT, HALF or BFLOAT16", name, type);
  }
}

Type element_type(cuinferDataType_t type) { return kElements[type].type; }

int vector_width(cuinferDataType_t type) { return kElements[type].channels; }

void require_same_dimensions(const Tensor& one, const Tensor& other, const char* names) {
  if (one.rank != other.rank || one.dims != other.dims) {
    fail(CUINFER_STATUS_BAD_PARAM, "%s have different dimensions", names);
  }
}

void require_same_if_in_place(const Tensor& input, const void* x, const Tensor& output,
                              const void* y, const char* names) {
  if (x != y) return;
  bool same = input.type == output.type;
  for (int axis = 0; axis < input.rank; ++axis) {
    same = same && (extent(input, axis) == 1 || input.strides[axis] == output.strides[axis]);
  }
  if (!same) {
    fail(CUINFER_STATUS_BAD_PARAM, "%s are one array, but their types or strides differ", names);
  }
}

double host_scalar(const void* pointer, Type tensor_type, const char* name) {
  require_pointer(pointer, name);
  if (tensor_type == Type::f64) return *static_cast<const double*>(pointer);
  return *static_cast<const float*>(pointer);
}

void require_data_type(const cuinferDataType_t& type, const char* name) {
  require_enum(number_of(type), CUINFER_DATA_BFLOAT16, name);
}

}  // namespace cuinfer

using namespace cuinfer;

cuinferStatus_t cuinferCreateTensorDescriptor(cuinferTensorDescriptor_t* tensorDesc) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTER(tensorDesc);
    *tensorDesc = new Tensor;
  });
}

cuinferStatus_t cuinferDestroyTensorDescriptor(cuinferTensorDescriptor_t tensorDesc) {
  delete tensorDesc;
  return CUINFER_STATUS_SUCCESS;
}

cuinferStatus_t cuinferSetTensorNdDescriptorEx(cuinferTensorDescriptor_t tensorDesc,
                                               cuinferTensorFormat_t format,
                                               cuinferDataType_t dataType, int nbDims,
                                               const int dimA[]) {
  return api_call([&] {
    assign(tensorDesc, packed(shaped(dataType, nbDims, dimA, kNdNames), format, kNdNames),
           kNdNames);
  });
}

cuinferStatus_t cuinferSetTensorNdDescriptor(cuinferTensorDescriptor_t tensorDesc,
                                             cuinferDataType_t dataType, int nbDims,
                                             const int dimA[], const int strideA[]) {
  return api_call([&] {
    assign(tensorDesc, strided(shaped(dataType, nbDims, dimA, kNdNames), strideA, kNdNames),
           kNdNames);
  });
}

cuinferStatus_t cuinferSetTensor4dDescriptor(cuinferTensorDescriptor_t tensorDesc,
                                             cuinferTensorFormat_t format,
                                             cuinferDataType_t dataType, int n, int c, int h,
                                             int w) {
  const int dims[] = {n, c, h, w};
  return api_call([&] {
    assign(tensorDesc, packed(shaped(dataType, 4, dims, k4dNames), format, k4dNames), k4dNames);
  });
}

cuinferStatus_t cuinferSetTensor4dDescriptorEx(cuinferTensorDescriptor_t tensorDesc,
                                               cuinferDataType_t dataType, int n, int c, int h,
                                               int w, int nStride, int cStride, int hStride,
                                               int wStride) {
  const int dims[] = {n, c, h, w};
  const int strides[] = {nStride, cStride, hStride, wStride};
  return api_call([&] {
    assign(tensorDesc, strided(shaped(dataType, 4, dims, k4dNames), strides, k4dNames), k4dNames);
  });
}

cuinferStatus_t cuinferGetTensor4dDescriptor(const cuinferTensorDescriptor_t tensorDesc,
                                             cuinferDataType_t* dataType, int* n, int* c, int* h,
                                             int* w, int* nStride, int* cStride, int* hStride,
                                             int* wStride) {
  return api_call([&] {
    const Tensor& tensor = tensor_of(tensorDesc, "tensorDesc");
    if (tensor.rank != 4) fail(CUINFER_STATUS_BAD_PARAM, "the rank is %d, not 4", tensor.rank);
    CUINFER_REQUIRE_POINTER(dataType);
    int* const results[] = {n, c, h, w, nStride, cStride, hStride, wStride};
    for (int axis = 0; axis < 4; ++axis) {
      require_pointer(results[axis], k4dNames.dims[axis]);
      require_pointer(results[4 + axis], k4dNames.strides[axis]);
    }
    int values[8];
    read(tensor, 4, values, values + 4);
    for (int i = 0; i < 8; ++i) *results[i] = values[i];
    *dataType = tensor.type;
  });
}

cuinferStatus_t cuinferGetTensorNdDescriptor(const cuinferTensorDescriptor_t tensorDesc,
                                             int nbDimsRequested, cuinferDataType_t* dataType,
                                             int* nbDims, int dimA[], int strideA[]) {
  return api_call([&] {
    const Tensor& tensor = tensor_of(tensorDesc, "tensorDesc");
    CUINFER_REQUIRE_SIZE(nbDimsRequested);
    CUINFER_REQUIRE_POINTER(dataType);
    CUINFER_REQUIRE_POINTER(nbDims);
    read(tensor, std::min(nbDimsRequested, tensor.rank), dimA, strideA);
    *dataType = tensor.type;
    *nbDims = tensor.rank;
  });
}

cuinferStatus_t cuinferGetTensorSizeInBytes(const cuinferTensorDescriptor_t tensorDesc,
                                            size_t* size) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTER(size);
    *size = tensor_of(tensorDesc, "tensorDesc").bytes;
  });
}
