#include <ixinfer/normalization.h>

#include "core/handle.h"
#include "core/tensor.h"
#include "normalization/quantized_softmax.h"

using namespace cuinfer;

namespace {

Type byte_type(const Tensor& tensor, const char* name) {
  if (tensor.type == CUINFER_DATA_INT8) return Type::i8;
  if (tensor.type == CUINFER_DATA_UINT8) return Type::u8;
  fail(CUINFER_STATUS_NOT_SUPPORTED, "the type of %s, %d, is not INT8 or UINT8", name, tensor.type);
}

bool runs_over(cuinferSoftmaxMode_t mode, int axis, int rank) {
  if (mode == CUINFER_SOFTMAX_MODE_INSTANCE) return axis > 0;
  return axis == (mode == CUINFER_SOFTMAX_MODE_CHANNEL ? 1 : rank - 1);
}

}  // namespace

cuinferStatus_t cuinferDeQuantSoftmaxForwardQuant(
    cuinferHandle_t handle, cuinferSoftmaxAlgorithm_t algo, cuinferSoftmaxMode_t mode,
    const void* quant_scale, const cuinferTensorDescriptor_t xDesc, const void* x,
    const void* zero_point, const cuinferTensorDescriptor_t yDesc, void* y) {
  return compute_call([&] {
    cudaStream_t stream = stream_of(handle);
    require_enum(algo, CUINFER_SOFTMAX_LOG, "algo");
    require_enum(mode, CUINFER_SOFTMAX_MODE_WIDTH, "mode");
    const Tensor& input = tensor_of(xDesc, "xDesc");
    const Tensor& output = tensor_of(yDesc, "yDesc");
    if (input.rank != output.rank || input.dims != output.dims) {
      fail(CUINFER_STATUS_BAD_PARAM, "xDesc and yDesc have different dimensions");
    }
    CUINFER_REQUIRE_POINTER(quant_scale);
    const auto* steps = static_cast<const float*>(quant_scale);
    require_positive(steps[0], "quant_scale[0]");
    require_positive(steps[1], "quant_scale[1]");
    QuantizedSoftmaxProblem problem = {
        .x = x,
        .x_type = byte_type(input, "xDesc"),
        .x_step = steps[0],
        .y = y,
        .y_type = byte_type(output, "yDesc"),
        .y_step = steps[1],
        .zero_point = zero_point ? *static_cast<const int32_t*>(zero_point) : 0,
        .logarithm = algo == CUINFER_SOFTMAX_LOG};
    if (output.bytes == 0) return;
    CUINFER_REQUIRE_POINTER(x);
    CUINFER_REQUIRE_POINTER(y);
    if (x == y && input.strides != output.strides) {
      fail(CUINFER_STATUS_BAD_PARAM, "y is x, but their strides differ");
    }
    for (int axis = 0; axis < input.rank; ++axis) {
      AxisWalk& walk = runs_over(mode, axis, input.rank) ? problem.members : problem.rows;
      walk.append(input.dims[axis], {input.strides[axis], output.strides[axis]});
    }
    quantized_softmax_implementations().run(problem, stream);
  });
}
