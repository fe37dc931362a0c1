// The entry points of the matrix products: the type table, the options and the checks.
#include <algorithm>
#include <cstring>

#include <ixinfer/gemm.h>

#include "core/handle.h"
#include "gemm/gemm.h"

using namespace cuinfer;

namespace {

struct TypeRow {
  cudaDataType_t operands;
  cudaDataType_t result;
  cudaDataType_t compute;
  cudaDataType_t scale;

  bool operator==(const TypeRow&) const = default;
};

constexpr TypeRow kTypeTable[] = {
    {CUDA_R_8I, CUDA_R_8I, CUDA_R_32I, CUDA_R_32F},
    {CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUDA_R_32F},
    {CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUDA_R_32I},
    {CUDA_R_8I, CUDA_R_16F, CUDA_R_32I, CUDA_R_32F},
    {CUDA_R_8I, CUDA_R_16BF, CUDA_R_32I, CUDA_R_32F},
    {CUDA_R_8I, CUDA_R_32F, CUDA_R_32I, CUDA_R_32F},
    {CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUDA_R_32F},
    {CUDA_R_16F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
    {CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F},
    {CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F},
    {CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F},
    {CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
    {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
};

enum class Bias { none, like_c, half, fp32 };

struct Option {
  Bias bias = Bias::none;
  Activation activation = Activation::none;
  bool transposes = false;
  bool beta_scales_output = false;
};

// In the order of cuinferGEMMCustomOption_t.
constexpr Option kOptions[] = {
    {},
    {Bias::like_c},
    {Bias::half},
    {Bias::half, Activation::gelu},
    {Bias::half, Activation::relu},
    {.bias = Bias::half, .transposes = true},
    {Bias::fp32},
    {Bias::fp32, Activation::gelu},
    {Bias::fp32, Activation::relu},
    {.bias = Bias::fp32, .transposes = true},
    {Bias::half, Activation::sigmoid},
    {Bias::fp32, Activation::sigmoid},
    {Bias::half, Activation::silu},
    {Bias::fp32, Activation::silu},
    {Bias::none, Activation::sigmoid},
    {Bias::none, Activation::silu},
    {Bias::half, Activation::tanh},
    {Bias::fp32, Activation::tanh},
    {.bias = Bias::fp32, .beta_scales_output = true},
    {.bias = Bias::fp32, .activation = Activation::gelu, .beta_scales_output = true},
};

// Only for types that the table holds.
Type type_of(cudaDataType_t type) {
  switch (type) {
    case CUDA_R_8I:
      return Type::i8;
    case CUDA_R_32I:
      return Type::i32;
    case CUDA_R_16F:
      return Type::f16;
    case CUDA_R_16BF:
      return Type::bf16;
    default:
      return Type::f32;
  }
}

Type bias_type(Bias bias, Type operands, Type result) {
  if (bias == Bias::fp32 || result == Type::i8) return Type::f32;
  if (bias == Bias::like_c) return result == Type::i32 ? Type::f32 : result;
  return operands == Type::bf16 || result == Type::bf16 ? Type::bf16 : Type::f16;
}

// The checks that the workspace query shares with the products.
void check_form(int m, int n, int k, cuinferOperation_t transa, cuinferOperation_t transb,
                cudaDataType_t Btype, const TypeRow& types) {
  CUINFER_REQUIRE_SIZE(m);
  CUINFER_REQUIRE_SIZE(n);
  CUINFER_REQUIRE_SIZE(k);
  require_enum(transa, CUINFER_OP_ROW2_COL16_4R2, "transa");
  require_enum(transb, CUINFER_OP_ROW2_COL16_4R2, "transb");
  if (transa == CUINFER_OP_ROW2_COL16_4R2 || transb == CUINFER_OP_ROW2_COL16_4R2) {
    fail(CUINFER_STATUS_NOT_SUPPORTED, "the layout of CUINFER_OP_ROW2_COL16_4R2 is not public");
  }
  if (types.operands != Btype || std::ranges::find(kTypeTable, types) == std::end(kTypeTable)) {
    fail(CUINFER_STATUS_NOT_SUPPORTED,
         "there is no product of Atype %d, Btype %d, Ctype %d, computeType %d and scaleType %d",
         types.operands, Btype, types.result, types.compute, types.scale);
  }
}

const Option& checked_option(cuinferGEMMCustomOption_t customOption, const TypeRow& types) {
  require_enum(customOption, std::size(kOptions) - 1, "customOption");
  const Option& option = kOptions[customOption];
  if (option.beta_scales_output && types.result != CUDA_R_8I) {
    fail(CUINFER_STATUS_NOT_SUPPORTED, "customOption %d needs int8 A, B and C", customOption);
  }
  if (types.scale == CUDA_R_32I && customOption != CUINFER_BLAS_GEMM_CUSTOM_NONE) {
    fail(CUINFER_STATUS_NOT_SUPPORTED, "scaleType 32I allows option NONE only, not %d",
         customOption);
  }
  return option;
}

void require_leading(const char* name, int value, const char* size_name, int size) {
  if (value < size) {
    fail(CUINFER_STATUS_BAD_PARAM, "%s %d is less than %s %d", name, value, size_name, size);
  }
}

// One batch ignores its stride, which callers fill with anything.
int64_t batch_stride(const char* name, int64_t stride, int batches) {
  if (batches <= 1) return 0;
  require_size(stride, name);
  element_count({stride, batches});
  return stride;
}

GemmScalars scalars_of(cuinferPointerMode_t mode, Type type, const void* alpha, const void* beta) {
  CUINFER_REQUIRE_POINTER(alpha);
  CUINFER_REQUIRE_POINTER(beta);
  if (mode == CUINFER_POINTER_MODE_DEVICE) {
    return {.type = type, .device_alpha = alpha, .device_beta = beta};
  }
  GemmScalars scalars = {.type = type};
  std::memcpy(&scalars.alpha, alpha, size_of(type));
  std::memcpy(&scalars.beta, beta, size_of(type));
  return scalars;
}

}  // namespace

cuinferStatus_t cuinferCustomGemmEx(
    cuinferHandle_t handle, cudaStream_t stream, cuinferPointerMode_t ptrMode,
    cuinferOperation_t transa, cuinferOperation_t transb, int m, int n, int k, const void* alpha,
    const void* A, cudaDataType_t Atype, int lda, long long int strideA, const void* B,
    cudaDataType_t Btype, int ldb, long long int strideB, const void* beta, void* C,
    cudaDataType_t Ctype, int ldc, long long int strideC, int batchCount,
    cudaDataType_t computeType, cudaDataType_t scaleType, const void* customHostPtr,
    const void* customDevicePtr, cuinferGEMMCustomOption_t customOption, void* workspace) {
  return compute_call([&] {
    CUINFER_REQUIRE_POINTER(handle);
    require_enum(ptrMode, CUINFER_POINTER_MODE_DEVICE, "ptrMode");
    CUINFER_REQUIRE_SIZE(batchCount);
    const TypeRow types = {Atype, Ctype, computeType, scaleType};
    check_form(m, n, k, transa, transb, Btype, types);
    const Option& option = checked_option(customOption, types);
    if (customHostPtr != nullptr) {
      fail(CUINFER_STATUS_NOT_SUPPORTED,
           "customHostPtr is not NULL; weight-only products are not part of this API version");
    }

    const bool a_k_major = transa != CUINFER_OP_N;
    const bool b_k_major = transb == CUINFER_OP_N;
    require_leading("lda", lda, a_k_major ? "k" : "m", a_k_major ? k : m);
    require_leading("ldb", ldb, b_k_major ? "k" : "n", b_k_major ? k : n);
    require_leading("ldc", ldc, option.transposes ? "n" : "m", option.transposes ? n : m);
    if (element_count({m, n, batchCount}) == 0) return;
    if (batchCount > 1 && strideC == 0) {
      fail(CUINFER_STATUS_BAD_PARAM, "strideC is 0, so all %d batches would write the same matrix",
           batchCount);
    }
    CUINFER_REQUIRE_POINTER(C);
    if (k > 0) {
      CUINFER_REQUIRE_POINTER(A);
      CUINFER_REQUIRE_POINTER(B);
    }
    if (option.bias != Bias::none) require_pointer(customDevicePtr, "the bias, customDevicePtr,");

    const GemmEpilogue epilogue = {
        .c = C,
        .type = type_of(Ctype),
        .i_stride = option.transposes ? ldc : 1,
        .j_stride = option.transposes ? 1 : ldc,
        .batch_stride = batch_stride("strideC", strideC, batchCount),
        .scalars = scalars_of(ptrMode, type_of(scaleType), alpha, beta),
        .beta_scales_output = option.beta_scales_output,
        .bias = option.bias == Bias::none ? nullptr : customDevicePtr,
        .bias_type = bias_type(option.bias, type_of(Btype), type_of(Ctype)),
        .activation = option.activation};
    gemm_implementations().run(
        {.m = m,
         .n = n,
         .k = k,
         .batches = batchCount,
         .type = type_of(Atype),
         .a = {A, lda, batch_stride("strideA", strideA, batchCount), a_k_major},
         .b = {B, ldb, batch_stride("strideB", strideB, batchCount), b_k_major},
         .epilogue = epilogue,
         .workspace = workspace},
        stream);
  });
}

cuinferStatus_t cuinferCustomGemm(
    cuinferHandle_t handle, cudaStream_t stream, cuinferPointerMode_t ptrMode,
    cuinferOperation_t transa, cuinferOperation_t transb, int m, int n, int k, const void* alpha,
    const void* A, cudaDataType_t Atype, int lda, long long int strideA, const void* B,
    cudaDataType_t Btype, int ldb, long long int strideB, const void* beta, void* C,
    cudaDataType_t Ctype, int ldc, long long int strideC, int batchCount,
    cudaDataType_t computeType, cudaDataType_t scaleType, const void* customHostPtr,
    const void* customDevicePtr, cuinferGEMMCustomOption_t customOption) {
  return cuinferCustomGemmEx(handle, stream, ptrMode, transa, transb, m, n, k, alpha, A, Atype, lda,
                             strideA, B, Btype, ldb, strideB, beta, C, Ctype, ldc, strideC,
                             batchCount, computeType, scaleType, customHostPtr, customDevicePtr,
                             customOption, nullptr);
}

cuinferStatus_t cuinferGetCustomGemmExWorkspace(int m, int n, int k, cuinferOperation_t transA,
                                                cuinferOperation_t transB, cudaDataType_t Atype,
                                                cudaDataType_t Btype, cudaDataType_t Ctype,
                                                cudaDataType_t computeType,
                                                cudaDataType_t scaleType, size_t* workspaceSize) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTER(workspaceSize);
    check_form(m, n, k, transA, transB, Btype, {Atype, Ctype, computeType, scaleType});
    const int slices = gemm_slices(m, n, k);
    *workspaceSize = slices > 1 ? size_t{4} * m * n * slices : 0;
  });
}
