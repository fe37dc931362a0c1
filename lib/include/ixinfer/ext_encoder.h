/* A whole int8 BERT encoder, from token ids to hidden states. Include ixinfer_ext.h for it.
 *
 * No layer norm is a pass of its own. A state is kept as the sum z that the norm would take, and
 * the products that follow apply the norm. With H = hidden, each token's state is
 *   sum[k]  = half(z[k])
 *   code[k] = R(z[k] / step[k]), where step belongs to the product that reads the state
 *   mean    = sum of z / H
 *   r       = 1 / sqrt(max(sum of z * z / H - mean * mean, 0) + epsilon)
 *   N[k]    = (sum[k] - mean) * r * scale[k] + bias[k], with the weights of its norm
 * where R rounds to nearest-even and limits to [-128, 127]. The first state has
 *   z = tokenEmbeddings[id] + positionEmbeddings[position] + segmentEmbeddings[segment],
 * from tables rounded to half. A layer takes the state `in`, and with P(product, codes) as below:
 *   q, k     = half(in.r * P(qkv, in.code) + b)
 *   v        = half((in.r * P(qkv, in.code) + b) / projection.inputSteps)
 *   context  = R(softmax(q * k / sqrt(H / heads)) * v), over the sequence's real tokens, head by
 *              head, as cuinferFMHAForwardEx computes it for half before it rounds its result
 *   middle.z = P(projection, context) + b + in.N
 *   features = R(GELU(middle.r * P(up, middle.code) + b) / down.inputSteps + featureZero)
 *   out.z    = P(down, features - featureZero) + b + middle.N
 * GELU has its tanh form. The hidden states are half(N) of the last state.
 *
 * A product's weights W are quantised once, in double, with a scale for each output i:
 *   u[i,k] = W[i,k] * inputSteps[k]
 *   s[i]   = float(largest |u[i,k]| / 127)
 *   w[i,k] = R(u[i,k] / s[i]), or 0 if s[i] is 0
 *   P[i]   = s[i] * sum over k of w[i,k] * codes[k]
 * and b is its bias. qkv and up read a state, so they take in its norm first. Weights that sum to
 * zero remove the mean:
 *   W[i,k] = weights[i,k] * scale[k] - (sum over l of weights[i,l] * scale[l]) / H
 *   b[i]   = bias[i] + sum over k of weights[i,k] * (the norm's bias)[k]
 *
 * All else is float, in any order. A state should have a mean no larger than its deviation, as
 * trained models do: a large one costs its codes and its variance their precision. */
#ifndef CUINFER_EXT_ENCODER_H_
#define CUINFER_EXT_ENCODER_H_

#include "tensor.h"

CUINFER_BEGIN_DECLARATIONS

typedef struct cuinferExtEncoder* cuinferExtEncoder_t;

typedef struct {
  const void* weights;     /* [outputs, inputs] */
  const void* bias;        /* [outputs] */
  const float* inputSteps; /* [inputs]: what one code of each input stands for; positive */
} cuinferExtEncoderProduct_t;

typedef struct {
  const void* scale; /* [hidden] */
  const void* bias;  /* [hidden] */
} cuinferExtEncoderNorm_t;

typedef struct {
  cuinferExtEncoderProduct_t qkv; /* 3 * hidden outputs: queries, then keys, then values */
  cuinferExtEncoderProduct_t projection;
  cuinferExtEncoderNorm_t attentionNorm;
  cuinferExtEncoderProduct_t up; /* `features` outputs */
  cuinferExtEncoderProduct_t down;
  cuinferExtEncoderNorm_t outputNorm;
  /* The code of a GELU of 0, from -128 to 127. GELU is at least -0.17, so one near -100 gives its
   * positive values almost twice the codes. */
  int featureZero;
} cuinferExtEncoderLayer_t;

/* Sizes are positive, but for `segments`, which may be 0 and then needs no table. `hidden` is a
 * multiple of `heads`. A head wider than 512, or `hidden` or `features` above 65,536, is
 * NOT_SUPPORTED. */
typedef struct {
  cuinferDataType_t type; /* FLOAT, HALF or BFLOAT16: that of every array but the steps */
  int hidden;
  int heads;
  int features;
  int vocabulary;
  int positions;
  int segments;
  float epsilon;                  /* positive */
  const void* tokenEmbeddings;    /* [vocabulary, hidden] */
  const void* positionEmbeddings; /* [positions, hidden] */
  const void* segmentEmbeddings;  /* [segments, hidden] */
  cuinferExtEncoderNorm_t embeddingNorm;
  int layerCount;
  const cuinferExtEncoderLayer_t* layers; /* host memory */
} cuinferExtEncoderModel_t;

/* Makes an encoder on the current device, and waits until it is ready. The model's arrays may be in
 * host or device memory, and are not needed afterwards. BAD_PARAM names an array that holds a NaN
 * or an infinity, a step that is not positive, or an embedding that half cannot hold.
 *
 * An encoder never changes, so threads and streams may share it, each with its own workspace. */
cuinferStatus_t cuinferExtCreateEncoder(const cuinferExtEncoderModel_t* model,
                                        cuinferExtEncoder_t* encoder);

/* Its queued calls and its graphs must be done with it. NULL is allowed. */
cuinferStatus_t cuinferExtDestroyEncoder(cuinferExtEncoder_t encoder);

/* The bytes for a batch of this size or any smaller one. */
cuinferStatus_t cuinferExtGetEncoderWorkspaceSize(cuinferExtEncoder_t encoder, int batchSize,
                                                  int seqLen, size_t* bytes);

/* tokens and segments are [batchSize, seqLen], and hiddenStates is half [batchSize, seqLen,
 * hidden]. seqLen is at most the model's positions. NULL segments are all 0.
 *
 * lengths is [batchSize], or NULL if no sequence is padded. Each is limited to [0, seqLen]. Tokens
 * past a length are neither read nor computed, and their states are zeros. The GPU reads the
 * lengths, so one graph serves them all. Within one implementation, a sequence's result has the
 * same bits whatever else is in its batch.
 *
 * A token whose id or segment is outside its table gets NaN. The rest of its sequence is then not
 * defined, and other sequences are not affected. */
cuinferStatus_t cuinferExtEncoderForward(cuinferExtEncoder_t encoder, int batchSize, int seqLen,
                                         const int* tokens, const int* segments, const int* lengths,
                                         void* hiddenStates, void* workspace, size_t workspaceBytes,
                                         cudaStream_t stream);

/* A layer's tensors, with their type and their elements for a token. Layers count from 0. The last
 * state is the INPUT_SUMS and INPUT_MOMENTS of layer `layerCount`, and has no codes. */
typedef enum {
  CUINFER_EXT_ENCODER_INPUT_SUMS = 0,    /* half [hidden] */
  CUINFER_EXT_ENCODER_INPUT_CODES = 1,   /* int8 [hidden] */
  CUINFER_EXT_ENCODER_INPUT_MOMENTS = 2, /* float [2]: the mean, and r */
  CUINFER_EXT_ENCODER_QKV = 3,           /* half [3 * hidden] */
  CUINFER_EXT_ENCODER_CONTEXT = 4,       /* int8 [hidden] */
  CUINFER_EXT_ENCODER_MIDDLE_SUMS = 5,
  CUINFER_EXT_ENCODER_MIDDLE_CODES = 6,
  CUINFER_EXT_ENCODER_MIDDLE_MOMENTS = 7,
  CUINFER_EXT_ENCODER_FEATURES = 8 /* int8 [features] */
} cuinferExtEncoderTensor_t;

/* `destination` is [sequenceCount, seqLen, elements], with zeros past each length. */
typedef struct {
  int layer;
  cuinferExtEncoderTensor_t tensor;
  int firstSequence;
  int sequenceCount;
  void* destination;
} cuinferExtEncoderCopy_t;

/* The same kernels and the same result, with copies of what they hand to each other. `copies` is
 * host memory, in any order. */
cuinferStatus_t cuinferExtEncoderForwardWithCopies(
    cuinferExtEncoder_t encoder, int batchSize, int seqLen, const int* tokens, const int* segments,
    const int* lengths, void* hiddenStates, void* workspace, size_t workspaceBytes,
    const cuinferExtEncoderCopy_t* copies, int copyCount, cudaStream_t stream);

CUINFER_END_DECLARATIONS

#endif /* CUINFER_EXT_ENCODER_H_ */
