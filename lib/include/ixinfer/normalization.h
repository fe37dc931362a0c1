/* Layer norms and the quantised softmax. All run on the handle's stream.
 *
 * For a row x of width H, LN(x)[j] = scale[j] * (x[j] - mean) / sqrt(variance + epsilon) + bias[j].
 * The variance is the mean square about the mean, and all of it is fp32. Types are FLOAT, HALF and
 * BFLOAT16; others are NOT_SUPPORTED. A NULL scale is 1 and a NULL bias is 0. A negative or NaN
 * epsilon is BAD_PARAM. */
#ifndef CUINFER_NORMALIZATION_H_
#define CUINFER_NORMALIZATION_H_

#include "tensor.h"

CUINFER_BEGIN_DECLARATIONS

/* y = LN(x), both [n,c]. scale and bias are [c], of the input's type. compute_type must be one of
 * the three types, and changes nothing. y may be x if their types agree. */
cuinferStatus_t cuinferLayerNorm(cuinferHandle_t handle, const void* x, void* y,
                                 cuinferDataType_t data_in_type, cuinferDataType_t compute_type,
                                 cuinferDataType_t data_out_type, int n, int c, const void* scale,
                                 const void* bias, const float epsilon);

/* x = (input + residual_in) + residual_bias, kept in fp32; output = LN(x); residual_out = output if
 * is_postln, else x. Unlike the functions of bert.h, this adds the bias before normalising.
 * Matrices are [batch_tokens,hidden_size], vectors [hidden_size], all of data_type. A NULL
 * residual_in or residual_bias is 0, and a NULL residual_out is skipped. output may be input, and
 * residual_out may be residual_in. */
cuinferStatus_t cuinferBiasResidualLn(cuinferHandle_t handle, cuinferDataType_t data_type,
                                      const void* input, const void* ln_scale, const void* ln_bias,
                                      const void* residual_bias, const void* residual_in,
                                      void* residual_out, void* output, int batch_tokens,
                                      int hidden_size, bool is_postln, float epsilon);

typedef enum {
  CUINFER_SOFTMAX_FAST = 0, /* computed like ACCURATE */
  CUINFER_SOFTMAX_ACCURATE = 1,
  CUINFER_SOFTMAX_LOG = 2
} cuinferSoftmaxAlgorithm_t;

/* The axes that one softmax runs over. */
typedef enum {
  CUINFER_SOFTMAX_MODE_INSTANCE = 0, /* all but N */
  CUINFER_SOFTMAX_MODE_CHANNEL = 1,  /* C */
  CUINFER_SOFTMAX_MODE_WIDTH = 2     /* the last */
} cuinferSoftmaxMode_t;

/* Guess: all of this.
 * p = softmax(sx * x), or its logarithm; y = nearest_even(p / sy) + z, clamped to the full range of
 * y's type. x and y are INT8 or UINT8 (others are NOT_SUPPORTED), with equal dimensions and any
 * strides. quant_scale is two host floats (sx, sy), finite and positive: the step sizes of x and y,
 * which is not the convention of bert.h. zero_point is one host int32, z; NULL is 0. y may be x if
 * their strides agree. */
cuinferStatus_t cuinferDeQuantSoftmaxForwardQuant(
    cuinferHandle_t handle, cuinferSoftmaxAlgorithm_t algo, cuinferSoftmaxMode_t mode,
    const void* quant_scale, const cuinferTensorDescriptor_t xDesc, const void* x,
    const void* zero_point, const cuinferTensorDescriptor_t yDesc, void* y);

CUINFER_END_DECLARATIONS

#endif /* CUINFER_NORMALIZATION_H_ */
