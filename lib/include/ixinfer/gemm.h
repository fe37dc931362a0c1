/* Matrix products with a fused bias, activation and requantisation. */
#ifndef CUINFER_GEMM_H_
#define CUINFER_GEMM_H_

#include "core.h"

CUINFER_BEGIN_DECLARATIONS

typedef enum {
  CUINFER_OP_N = 0,
  CUINFER_OP_T = 1,
  CUINFER_OP_C = 2,             /* the same as T */
  CUINFER_OP_ROW2_COL16_4R2 = 3 /* NOT_SUPPORTED: its layout is not public */
} cuinferOperation_t;

/* Where alpha and beta are. Host values are read before the call returns, device values in stream
 * order. No other pointer is affected. */
typedef enum {
  CUINFER_POINTER_MODE_HOST = 0,
  CUINFER_POINTER_MODE_DEVICE = 1
} cuinferPointerMode_t;

/* The bias and the activation.
 * - FLOATBIAS is fp32. HALFBIAS is fp16, but bf16 if B or C is bf16, and fp32 if C is int8.
 * - GELU is the tanh form, x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))).
 * - SILU is x * sigmoid(x). RELU is max(x, 0), which makes NaN 0.
 * - Guess: ROW_OUT is a plain bias of C's type, or fp32 if C is an integer.
 * - Guess: TRANSPOSE keeps c(i,j) at C[j + i * ldc], with ldc >= n. The bias still follows i.
 * - Guess: the SPECIAL_INT8 options need int8 A, B and C, and do not read C. beta is the output
 *   scale, with 0 taken as 1: c = Q(act(alpha * sum + bias[i]); beta). So the activation sees real
 *   values and not output codes. With other types they are NOT_SUPPORTED.
 * - Guess: options 6 to 11 and 13 to 17 mean what their names say. */
typedef enum {
  CUINFER_BLAS_GEMM_CUSTOM_NONE = 0,
  CUINFER_BLAS_GEMM_CUSTOM_BIAS_ADD_ROW_OUT = 1,
  CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS = 2,
  CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS_GELU = 3,
  CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS_RELU = 4,
  CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS_TRANSPOSE = 5,
  CUINFER_BLAS_GEMM_CUSTOM_FLOATBIAS = 6,
  CUINFER_BLAS_GEMM_CUSTOM_FLOATBIAS_GELU = 7,
  CUINFER_BLAS_GEMM_CUSTOM_FLOATBIAS_RELU = 8,
  CUINFER_BLAS_GEMM_CUSTOM_FLOATBIAS_TRANSPOSE = 9,
  CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS_SIGMOID = 10,
  CUINFER_BLAS_GEMM_CUSTOM_FLOATBIAS_SIGMOID = 11,
  CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS_SILU = 12,
  CUINFER_BLAS_GEMM_CUSTOM_FLOATBIAS_SILU = 13,
  CUINFER_BLAS_GEMM_CUSTOM_SIGMOID = 14,
  CUINFER_BLAS_GEMM_CUSTOM_SILU = 15,
  CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS_TANH = 16,
  CUINFER_BLAS_GEMM_CUSTOM_FLOATBIAS_TANH = 17,
  CUINFER_BLAS_GEMM_SPECIAL_INT8_FLOATBIAS = 18,
  CUINFER_BLAS_GEMM_SPECIAL_INT8_FLOATBIAS_GELU = 19
} cuinferGEMMCustomOption_t;

/* c(i,j) = store(act(alpha * sum over l of a(i,l) * b(l,j) + beta * c(i,j) + bias[i]))
 *
 * Matrices are column-major, as in BLAS, and leading dimensions and strides count elements:
 *   a(i,l) = A[i + l * lda], lda >= m (OP_N)  or  A[l + i * lda], lda >= k (OP_T)
 *   b(l,j) = B[l + j * ldb], ldb >= k (OP_N)  or  B[j + l * ldb], ldb >= n (OP_T)
 *   c(i,j) = C[i + j * ldc], ldc >= m
 * Batch g adds g * stride to each. One batch ignores the strides. With several, a zero stride
 * shares A or B, and a negative stride or a strideC of 0 is BAD_PARAM.
 * A linear layer Y[T,out] = X[T,in] * W[out,in]^T is (OP_T, OP_N) with m = out, n = T, k = in,
 * A = W, B = X, lda = ldb = in and ldc = out.
 *
 *   A and B      C                  computeType  scaleType
 *   8I           8I, 16F, 16BF, 32F 32I          32F
 *   8I           32I                32I          32F, or 32I with option NONE
 *   16F          16F, 32F           32F          32F
 *   16F          16F                16F          16F, 32F     (still summed in fp32)
 *   16BF         16BF, 32F          32F          32F
 *   32F          32F                32F          32F          (full fp32, not TF32)
 * Anything else is NOT_SUPPORTED, as is a customHostPtr other than NULL.
 *
 * Integer sums are exact and wrap in int32; the rest is fp32. store() is nearest-even for floats,
 * and Q(x; 1) of bert.h for int8, so alpha carries the requantisation. For int32 it is nearest-even
 * and saturates, except that two cases stay in wrapping integers throughout: scaleType 32I, and
 * option NONE with alpha 1 and beta 0 or 1.
 *
 * customDevicePtr is the bias: m values on the device, shared by all batches. An option with a bias
 * requires it, and the others ignore it. With beta = 0, C is not read. With k = 0 the sum is 0, and
 * A and B may be NULL. The work goes on `stream`, whichever stream the handle holds. */
cuinferStatus_t cuinferCustomGemm(
    cuinferHandle_t handle, cudaStream_t stream, cuinferPointerMode_t ptrMode,
    cuinferOperation_t transa, cuinferOperation_t transb, int m, int n, int k, const void* alpha,
    const void* A, cudaDataType_t Atype, int lda, long long int strideA, const void* B,
    cudaDataType_t Btype, int ldb, long long int strideB, const void* beta, void* C,
    cudaDataType_t Ctype, int ldc, long long int strideC, int batchCount,
    cudaDataType_t computeType, cudaDataType_t scaleType, const void* customHostPtr,
    const void* customDevicePtr, cuinferGEMMCustomOption_t customOption);

/* The same function. `workspace` is device scratch of the size given below, which lets a long sum
 * with few outputs be split across the GPU. NULL always works. It is used only for a single batch,
 * and only if it is aligned to 4 bytes. */
cuinferStatus_t cuinferCustomGemmEx(
    cuinferHandle_t handle, cudaStream_t stream, cuinferPointerMode_t ptrMode,
    cuinferOperation_t transa, cuinferOperation_t transb, int m, int n, int k, const void* alpha,
    const void* A, cudaDataType_t Atype, int lda, long long int strideA, const void* B,
    cudaDataType_t Btype, int ldb, long long int strideB, const void* beta, void* C,
    cudaDataType_t Ctype, int ldc, long long int strideC, int batchCount,
    cudaDataType_t computeType, cudaDataType_t scaleType, const void* customHostPtr,
    const void* customDevicePtr, cuinferGEMMCustomOption_t customOption, void* workspace);

/* Bytes of workspace, often 0, that serve any batch count and option. Does no GPU work, and refuses
 * the types and operations that the product refuses. */
cuinferStatus_t cuinferGetCustomGemmExWorkspace(int m, int n, int k, cuinferOperation_t transA,
                                                cuinferOperation_t transB, cudaDataType_t Atype,
                                                cudaDataType_t Btype, cudaDataType_t Ctype,
                                                cudaDataType_t computeType,
                                                cudaDataType_t scaleType, size_t* workspaceSize);

CUINFER_END_DECLARATIONS

#endif /* CUINFER_GEMM_H_ */
