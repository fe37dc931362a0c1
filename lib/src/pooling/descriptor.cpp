#include "pooling/descriptor.h"

#include <climits>

#include "core/error.h"
#include "core/require_above_zero.h"
#include "core/tensor.h"

namespace cuinfer {
namespace {

struct AxisNames {
  const char* window;
  const char* padding;
  const char* stride;
};

Pooling::Axis checked(const Pooling::Axis& axis, const AxisNames& names) {
  require_above_zero(axis.window, names.window);
  require_size(axis.padding, names.padding);
  require_above_zero(axis.stride, names.stride);
  return axis;
}

Pooling with_modes(const cuinferPoolingMode_t& mode,
                   const cuinferNanPropagation_t& maxpoolingNanOpt, int rank) {
  CUINFER_REQUIRE_ENUM(mode, CUINFER_POOLING_MAX_DETERMINISTIC);
  CUINFER_REQUIRE_ENUM(maxpoolingNanOpt, CUINFER_PROPAGATE_NAN);
  return {.rank = rank, .mode = mode, .nan = maxpoolingNanOpt};
}

void require_two_axes(const Pooling& pooling) {
  if (pooling.rank == 2) return;
  fail(CUINFER_STATUS_BAD_PARAM, "poolingDesc has %d axes, not 2", pooling.rank);
}

std::array<int, 5> output_dimensions(const Pooling& pooling, const Tensor* inputTensorDesc) {
  const Tensor& input = tensor_of(inputTensorDesc, "inputTensorDesc");
  require_poolable(pooling, input.rank, "inputTensorDesc");
  std::array<int, 5> dims = {static_cast<int>(input.dims[0]), static_cast<int>(input.dims[1])};
  for (int axis = 2; axis < input.rank; ++axis) {
    const int64_t size = pooling.axes[axis - 2].outputs(input.dims[axis]);
    if (size == 0) {
      fail(CUINFER_STATUS_BAD_PARAM,
           "the window of poolingDesc is larger than dimension %d of inputTensorDesc, padded",
           axis);
    }
    if (size > INT_MAX) {
      fail(CUINFER_STATUS_NOT_SUPPORTED, "output dimension %d, %ld, does not fit an int", axis,
           size);
    }
    dims[axis] = static_cast<int>(size);
  }
  return dims;
}

}  // namespace

const Pooling& pooling_of(const Pooling* poolingDesc) {
  CUINFER_REQUIRE_POINTER(poolingDesc);
  if (poolingDesc->rank == 0) fail(CUINFER_STATUS_BAD_PARAM, "poolingDesc was never set");
  return *poolingDesc;
}

void require_poolable(const Pooling& pooling, int tensor_rank, const char* name) {
  if (tensor_rank == pooling.rank + 2) return;
  fail(CUINFER_STATUS_BAD_PARAM, "%s has rank %d, and the %d axes of poolingDesc need %d", name,
       tensor_rank, pooling.rank, pooling.rank + 2);
}

}  // namespace cuinfer

using namespace cuinfer;

cuinferStatus_t cuinferCreatePoolingDescriptor(cuinferPoolingDescriptor_t* poolingDesc) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTER(poolingDesc);
    *poolingDesc = new Pooling;
  });
}

cuinferStatus_t cuinferDestroyPoolingDescriptor(cuinferPoolingDescriptor_t poolingDesc) {
  return api_call([&] { delete poolingDesc; });
}

cuinferStatus_t cuinferSetPooling2dDescriptor(cuinferPoolingDescriptor_t poolingDesc,
                                              cuinferPoolingMode_t mode,
                                              cuinferNanPropagation_t maxpoolingNanOpt,
                                              int windowHeight, int windowWidth,
                                              int verticalPadding, int horizontalPadding,
                                              int verticalStride, int horizontalStride) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTER(poolingDesc);
    Pooling pooling = with_modes(mode, maxpoolingNanOpt, 2);
    pooling.axes[0] = checked({windowHeight, verticalPadding, verticalStride},
                              {"windowHeight", "verticalPadding", "verticalStride"});
    pooling.axes[1] = checked({windowWidth, horizontalPadding, horizontalStride},
                              {"windowWidth", "horizontalPadding", "horizontalStride"});
    *poolingDesc = pooling;
  });
}

cuinferStatus_t cuinferSetPoolingNdDescriptor(cuinferPoolingDescriptor_t poolingDesc,
                                              const cuinferPoolingMode_t mode,
                                              const cuinferNanPropagation_t maxpoolingNanOpt,
                                              int nbDims, const int windowDimA[],
                                              const int paddingA[], const int strideA[]) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTER(poolingDesc);
    Pooling pooling = with_modes(mode, maxpoolingNanOpt, nbDims);
    CUINFER_REQUIRE_SIZE(nbDims);
    if (nbDims != 2 && nbDims != 3) {
      fail(CUINFER_STATUS_NOT_SUPPORTED, "nbDims %d is neither 2 nor 3", nbDims);
    }
    CUINFER_REQUIRE_POINTER(windowDimA);
    CUINFER_REQUIRE_POINTER(paddingA);
    CUINFER_REQUIRE_POINTER(strideA);
    for (int axis = 0; axis < nbDims; ++axis) {
      pooling.axes[axis] = checked({windowDimA[axis], paddingA[axis], strideA[axis]},
                                   {"in windowDimA,", "in paddingA,", "in strideA,"});
    }
    *poolingDesc = pooling;
  });
}

cuinferStatus_t cuinferGetPooling2dDescriptor(const cuinferPoolingDescriptor_t poolingDesc,
                                              cuinferPoolingMode_t* mode,
                                              cuinferNanPropagation_t* maxpoolingNanOpt,
                                              int* windowHeight, int* windowWidth,
                                              int* verticalPadding, int* horizontalPadding,
                                              int* verticalStride, int* horizontalStride) {
  return api_call([&] {
    const Pooling& pooling = pooling_of(poolingDesc);
    require_two_axes(pooling);
    CUINFER_REQUIRE_POINTER(mode);
    CUINFER_REQUIRE_POINTER(maxpoolingNanOpt);
    CUINFER_REQUIRE_POINTER(windowHeight);
    CUINFER_REQUIRE_POINTER(windowWidth);
    CUINFER_REQUIRE_POINTER(verticalPadding);
    CUINFER_REQUIRE_POINTER(horizontalPadding);
    CUINFER_REQUIRE_POINTER(verticalStride);
    CUINFER_REQUIRE_POINTER(horizontalStride);
    *mode = pooling.mode;
    *maxpoolingNanOpt = pooling.nan;
    *windowHeight = pooling.axes[0].window;
    *windowWidth = pooling.axes[1].window;
    *verticalPadding = pooling.axes[0].padding;
    *horizontalPadding = pooling.axes[1].padding;
    *verticalStride = pooling.axes[0].stride;
    *horizontalStride = pooling.axes[1].stride;
  });
}

cuinferStatus_t cuinferGetPoolingNdDescriptor(const cuinferPoolingDescriptor_t poolingDesc,
                                              int nbDimsRequested, cuinferPoolingMode_t* mode,
                                              cuinferNanPropagation_t* maxpoolingNanOpt,
                                              int* nbDims, int windowDimA[], int paddingA[],
                                              int strideA[]) {
  return api_call([&] {
    const Pooling& pooling = pooling_of(poolingDesc);
    CUINFER_REQUIRE_SIZE(nbDimsRequested);
    CUINFER_REQUIRE_POINTER(mode);
    CUINFER_REQUIRE_POINTER(maxpoolingNanOpt);
    CUINFER_REQUIRE_POINTER(nbDims);
    if (nbDimsRequested > 0) {
      CUINFER_REQUIRE_POINTER(windowDimA);
      CUINFER_REQUIRE_POINTER(paddingA);
      CUINFER_REQUIRE_POINTER(strideA);
    }
    *mode = pooling.mode;
    *maxpoolingNanOpt = pooling.nan;
    *nbDims = pooling.rank;
    for (int axis = 0; axis < least(nbDimsRequested, pooling.rank); ++axis) {
      windowDimA[axis] = pooling.axes[axis].window;
      paddingA[axis] = pooling.axes[axis].padding;
      strideA[axis] = pooling.axes[axis].stride;
    }
  });
}

cuinferStatus_t cuinferGetPooling2dForwardOutputDim(const cuinferPoolingDescriptor_t poolingDesc,
                                                    const cuinferTensorDescriptor_t inputTensorDesc,
                                                    int* n, int* c, int* h, int* w) {
  return api_call([&] {
    const Pooling& pooling = pooling_of(poolingDesc);
    require_two_axes(pooling);
    const std::array<int, 5> dims = output_dimensions(pooling, inputTensorDesc);
    CUINFER_REQUIRE_POINTER(n);
    CUINFER_REQUIRE_POINTER(c);
    CUINFER_REQUIRE_POINTER(h);
    CUINFER_REQUIRE_POINTER(w);
    *n = dims[0];
    *c = dims[1];
    *h = dims[2];
    *w = dims[3];
  });
}

cuinferStatus_t cuinferGetPoolingNdForwardOutputDim(const cuinferPoolingDescriptor_t poolingDesc,
                                                    const cuinferTensorDescriptor_t inputTensorDesc,
                                                    int nbDims, int outputTensorDimA[]) {
  return api_call([&] {
    const std::array<int, 5> dims = output_dimensions(pooling_of(poolingDesc), inputTensorDesc);
    if (nbDims != inputTensorDesc->rank) {
      fail(CUINFER_STATUS_BAD_PARAM, "nbDims %d is not the rank of inputTensorDesc, %d", nbDims,
           inputTensorDesc->rank);
    }
    CUINFER_REQUIRE_POINTER(outputTensorDimA);
    for (int axis = 0; axis < nbDims; ++axis) outputTensorDimA[axis] = dims[axis];
  });
}
