#include "encoder/forward.h"

#include <cmath>
#include <memory>
#include <utility>

#include "attention/flash.h"
#include "encoder/outputs.h"
#include "encoder/product.h"
#include "encoder/tokens.h"

namespace cuinfer {
namespace {

constexpr size_t kAlignment = 256;

// The offsets of a workspace's arrays. Few are in use at a time, so that L2 holds more of them.
struct WorkspaceLayout {
  size_t bytes = 0;
  size_t sums;
  size_t codes;
  size_t parts;
  size_t normalizers;
  size_t context;
  size_t wide;  // qkv, and then the features
  size_t offsets;

  WorkspaceLayout(const Encoder& encoder, int batch, int length) {
    const size_t rows = padded_rows(batch * length);
    const size_t pitch = padded_width(encoder.hidden);
    const auto take = [&](size_t size) {
      return std::exchange(bytes, bytes + ceil_div(size, kAlignment) * kAlignment);
    };
    sums = take(rows * pitch * size_of(Type::f16));
    codes = take(rows * pitch);
    parts = take(rows * pitch / kGroupColumns * 2 * sizeof(float));
    normalizers = take(rows * 2 * sizeof(float));
    context = take(rows * pitch);
    wide = take(rows * greatest(padded_width(3 * encoder.hidden) * size_of(Type::f16),
                                padded_width(encoder.features)));
    offsets = take((static_cast<size_t>(batch) + 1) * sizeof(int));
  }
};

struct Kernels {
  bool hopper_products;
  bool hopper_attention;  // where it takes the heads
  const Sm90Tiling* tiling = nullptr;
};

class Forward {
 public:
  Forward(const EncoderCall& call, const Kernels& kernels, cudaStream_t stream)
      : call_(call),
        encoder_(*call.encoder),
        kernels_(kernels),
        stream_(stream),
        pitch_(padded_width(encoder_.hidden)) {
    const WorkspaceLayout layout(encoder_, call.batch, call.length);
    void* start = call.workspace;
    size_t room = layout.bytes + kAlignment;
    auto* memory = static_cast<int8_t*>(std::align(kAlignment, layout.bytes, start, room));
    state_ = {memory + layout.sums,
              memory + layout.codes,
              reinterpret_cast<float*>(memory + layout.parts),
              reinterpret_cast<float*>(memory + layout.normalizers),
              pitch_,
              1.0F / static_cast<float>(encoder_.hidden),
              encoder_.epsilon};
    context_ = memory + layout.context;
    wide_ = memory + layout.wide;
    if (call.lengths) offsets_ = reinterpret_cast<int*>(memory + layout.offsets);
  }

  void run() {
    const EncoderTables& tables = encoder_.tables;
    if (offsets_) find_offsets(call_.lengths, call_.batch, call_.length, offsets_, stream_);
    embed_tokens({rows(), call_.tokens, call_.segments, tables, state_}, stream_);
    const auto layers = static_cast<int>(encoder_.layers.size());
    for (int index = 0; index < layers; ++index) {
      run_layer(index, index + 1 < layers ? &encoder_.layers[index + 1].qkv : nullptr);
    }
    copy_out(layers, CUINFER_EXT_ENCODER_INPUT_SUMS, CUINFER_EXT_ENCODER_INPUT_MOMENTS);
    write_hidden_states(state_, tables.last_scale, tables.last_bias,
                        {call_.hidden_states, rows(), 0, call_.batch, encoder_.hidden}, stream_);
  }

 private:
  TokenRows rows() const { return {call_.batch, call_.length, offsets_}; }

  void run_layer(int index, const PackedProduct* upcoming) {
    const PackedLayer& layer = encoder_.layers[index];
    multiply(layer.qkv, state_.codes, &layer.projection);
    attend();
    copy_out(index, CUINFER_EXT_ENCODER_INPUT_SUMS, CUINFER_EXT_ENCODER_CONTEXT);
    multiply(layer.projection, context_, &layer.up);
    multiply(layer.up, state_.codes, &layer.down, layer.feature_zero);
    copy_out(index, CUINFER_EXT_ENCODER_MIDDLE_SUMS, CUINFER_EXT_ENCODER_FEATURES);
    multiply(layer.down, wide_, upcoming);
  }

  // Each kernel starts at the rows where the one before ended, which are still in L2.
  bool turn_round() { return backwards_ = !backwards_; }

  void multiply(const PackedProduct& packed, const int8_t* codes, const PackedProduct* upcoming,
                int feature_zero = 0) {
    const int pitch = padded_width(packed.outputs);
    const int input_pitch = padded_width(packed.inputs);
    const EncoderProduct product = {{.m = pitch,
                                     .n = call_.batch * call_.length,
                                     .k = packed.inputs,
                                     .batches = 1,
                                     .type = Type::i8,
                                     .a = {packed.weights, input_pitch, 0, true},
                                     .b = {codes, input_pitch, 0, true},
                                     .live_n = offsets_ ? offsets_ + call_.batch : nullptr,
                                     .backwards = turn_round()},
                                    {.kind = packed.kind,
                                     .terms = packed.terms(),
                                     .state = state_,
                                     .output = wide_,
                                     .pitch = pitch,
                                     .feature_zero = static_cast<float>(feature_zero),
                                     .upcoming = upcoming ? upcoming->weights : nullptr,
                                     .upcoming_bytes = upcoming ? upcoming->bytes() : 0}};
    if (kernels_.hopper_products)
      return encoder_product_on_hopper(product, kernels_.tiling, stream_);
    encoder_product_mma(product, stream_);
  }

  void attend() {
    const int width = encoder_.hidden / encoder_.heads;
    const int64_t sequence_rows = offsets_ ? 0 : call_.length;
    const int64_t qkv_pitch = padded_width(3 * encoder_.hidden);
    const auto third = [&](int index) {
      return InputRows{wide_ + ptrdiff_t{index} * encoder_.hidden * size_of(Type::f16),
                       sequence_rows * qkv_pitch, width, qkv_pitch};
    };
    const FlashProblem problem = {.type = Type::f16,
                                  .batch = call_.batch,
                                  .query_heads = encoder_.heads,
                                  .key_heads = encoder_.heads,
                                  .width = width,
                                  .queries = call_.length,
                                  .keys = call_.length,
                                  .query = third(0),
                                  .key = third(1),
                                  .value = third(2),
                                  .output = {context_, sequence_rows * pitch_, width, pitch_},
                                  .query_offsets = offsets_,
                                  .key_offsets = offsets_,
                                  .scale = static_cast<float>(1 / std::sqrt(width)),
                                  .gives_codes = true,
                                  .backwards = turn_round()};
    const bool on_hopper = kernels_.hopper_attention && flash_sm90().refusal(problem) == nullptr;
    (on_hopper ? flash_sm90() : flash_portable()).run(problem, stream_);
  }

  // Makes the copies that were asked for, of a layer's tensors from `first` to `last`.
  void copy_out(int layer, cuinferExtEncoderTensor_t first, cuinferExtEncoderTensor_t last) const {
    for (const cuinferExtEncoderCopy_t& copy : call_.copies) {
      if (copy.layer == layer && copy.tensor >= first && copy.tensor <= last &&
          copy.sequenceCount > 0)
        copy_out(copy);
    }
  }

  void copy_out(const cuinferExtEncoderCopy_t& copy) const {
    const auto to = [&](int elements) {
      return PaddedArray{copy.destination, rows(), copy.firstSequence, copy.sequenceCount,
                         elements};
    };
    const auto plain = [&](const void* from, Type type, int width) {
      copy_rows(from, type, padded_width(width), to(width), stream_);
    };
    switch (copy.tensor) {
      case CUINFER_EXT_ENCODER_INPUT_SUMS:
      case CUINFER_EXT_ENCODER_MIDDLE_SUMS:
        return copy_sums(state_, to(encoder_.hidden), stream_);
      case CUINFER_EXT_ENCODER_INPUT_CODES:
      case CUINFER_EXT_ENCODER_MIDDLE_CODES:
        return plain(state_.codes, Type::i8, encoder_.hidden);
      case CUINFER_EXT_ENCODER_INPUT_MOMENTS:
      case CUINFER_EXT_ENCODER_MIDDLE_MOMENTS:
        return copy_moments(state_, to(2), stream_);
      case CUINFER_EXT_ENCODER_QKV:
        return plain(wide_, Type::f16, 3 * encoder_.hidden);
      case CUINFER_EXT_ENCODER_CONTEXT:
        return plain(context_, Type::i8, encoder_.hidden);
      case CUINFER_EXT_ENCODER_FEATURES:
        return plain(wide_, Type::i8, encoder_.features);
    }
  }

  const EncoderCall& call_;
  const Encoder& encoder_;
  Kernels kernels_;
  cudaStream_t stream_;
  int pitch_;
  EncoderState state_;
  int8_t* context_;
  int8_t* wide_;
  int* offsets_ = nullptr;
  bool backwards_ = false;
};

template <bool kHopperProducts, bool kHopperAttention>
void run(const EncoderCall& call, cudaStream_t stream) {
  Forward(call, {kHopperProducts, kHopperAttention}, stream).run();
}

template <const Sm90Tiling& kTiling>
void run_with_tiling(const EncoderCall& call, cudaStream_t stream) {
  Forward(call, {true, true, &kTiling}, stream).run();
}

template <const Sm90Tiling& kTiling>
const char* tiling_refusal(const EncoderCall& call) {
  const PackedLayer& layer = call.encoder->layers.front();
  for (const PackedProduct& product : {layer.qkv, layer.up, layer.down}) {
    if (takes_product(kTiling, product.kind, padded_width(product.outputs))) return nullptr;
  }
  return "its tile divides no product's width";
}

// One tiling for every product that it takes. Only forcing it reaches it.
template <const Sm90Tiling& kTiling>
Implementation<EncoderCall> with_tiling(const char* name) {
  return {name, run_with_tiling<kTiling>, tiling_refusal<kTiling>, nullptr, Needs::hopper};
}

}  // namespace

size_t encoder_workspace_bytes(const Encoder& encoder, int batch, int length) {
  return WorkspaceLayout(encoder, batch, length).bytes + kAlignment;
}

const Implementations<EncoderCall>& encoder_implementations() {
  static const Implementations<EncoderCall> list = {
      {.name = "encoder_sm90", .run = run<true, true>, .needs = Needs::hopper},
      {.name = "encoder_portable", .run = run<false, false>},
      // The emulator's way to test the int8 output of Hopper's attention.
      {.name = "encoder_sm90_attention",
       .run = run<false, true>,
       .needs = Needs::hopper_or_emulator},
      with_tiling<kTurns128x192>("encoder_sm90_turns_128x192"),
      with_tiling<kTurns128x128>("encoder_sm90_turns_128x128"),
      with_tiling<kShared128x192>("encoder_sm90_shared_128x192"),
      with_tiling<kTurns64x128>("encoder_sm90_turns_64x128"),
      with_tiling<kTurns64x64>("encoder_sm90_turns_64x64"),
  };
  return list;
}

}  // namespace cuinfer
