// An encoder's weights, as its kernels read them.
#pragma once

#include <vector>

#include <ixinfer/ext_encoder.h>

#include "device/memory.h"
#include "encoder/layout.h"

namespace cuinfer {

// Int8 [padded outputs][padded inputs], in the order of ColumnPlace, then the terms.
struct PackedProduct {
  ProductKind kind;
  int outputs;
  int inputs;
  int8_t* weights = nullptr;

  int64_t weight_bytes() const { return int64_t{padded_width(outputs)} * padded_width(inputs); }
  int64_t bytes() const {
    return weight_bytes() + int64_t{padded_width(outputs)} * term_count(kind) * 4;
  }
  float* terms() const { return reinterpret_cast<float*>(weights + weight_bytes()); }
};

struct PackedLayer {
  PackedProduct qkv;
  PackedProduct projection;
  PackedProduct up;
  PackedProduct down;
  int feature_zero;
};

// Half [rows][padded hidden].
struct EmbeddingTable {
  const void* data = nullptr;
  int rows = 0;
};

struct EncoderTables {
  EmbeddingTable tokens;
  EmbeddingTable positions;
  EmbeddingTable segments;  // a row of zeros for a model without any
  // [padded hidden] each:
  const float* first_inverse_steps;
  const float* last_scale;
  const float* last_bias;
};

}  // namespace cuinfer

struct cuinferExtEncoder {
  int device;
  int hidden;
  int heads;
  int features;
  float epsilon;
  cuinfer::EncoderTables tables;
  std::vector<cuinfer::PackedLayer> layers;
  std::vector<cuinfer::DeviceMemory> memory;
};

namespace cuinfer {

using Encoder = cuinferExtEncoder;

// The model's sizes and pointers are valid. Throws if the contents of an array are not.
Encoder make_encoder(const cuinferExtEncoderModel_t& model, Type type);

}  // namespace cuinfer
