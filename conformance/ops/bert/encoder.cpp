// Every product's result is quantised before its bias is added. Each layer norm puts the bias of
// the next projection on the residual in advance, so projections take none.
#include "conformance/ops/bert/encoder.h"

#include <cmath>
#include <string>
#include <utility>

#include <fmt/format.h>

namespace cuinfer::harness {
namespace {

// Scales are rounded to fp32 here, so that a case's text is exactly what the API is passed.
float codes_per_unit(double range) { return static_cast<float>(127 / range); }
float code_step(double range) { return static_cast<float>(range / 127); }
// The alpha that takes a sum of products of codes to the codes of its own range.
float requantiser(double left, double right, double result) {
  return static_cast<float>(left * right / (127 * result));
}

// The part of a case that depends on the batch: `key`=`factor` * batch.
struct BatchArgument {
  const char* key;
  int64_t factor;
};

// Buffers are used again as soon as they are dead, as an application would to stay in cache:
// "x" holds the int8 [T,H] input of each product, and "y" each int8 result of that size.
class EncoderBuilder {
 public:
  EncoderBuilder(const Encoder& encoder, const EncoderCall& call)
      : encoder_(encoder),
        call_(call),
        hidden_(encoder.hidden),
        head_dim_(encoder.hidden / encoder.heads),
        tokens_{"tokens", call.seq_len} {}

  Chain build() && {
    chain_.types = "i8>f16";
    chain_.guess = "the encoder's floating arrays are fp16, and its mask is int8";
    chain_.samples = call_.batch;
    chain_.results = {kEncoderState};
    add_activations();
    add_embeddings();
    for (size_t i = 0; i < encoder_.layers.size(); ++i) {
      const EncoderLayer& layer = encoder_.layers[i];
      group_ = fmt::format("layer {}", i + 1);
      add_qkv(layer);
      if (call_.fused_attention) {
        add_fused_attention(layer.ranges);
      } else {
        add_unfused_attention(layer.ranges);
      }
      add_projection(layer);
      add_feed_forward(layer, i + 1 < encoder_.layers.size() ? &encoder_.layers[i + 1] : nullptr);
    }
    return std::move(chain_);
  }

 private:
  void add_activation(const char* name, int64_t bytes_per_token, int64_t planes = 1,
                      BufferFill fill = {}) {
    chain_.buffers.push_back({name, planes * call_.batch * call_.seq_len * bytes_per_token, true,
                              planes, std::move(fill)});
  }

  // Returns the buffer's name.
  std::string add_weights(std::string_view name, int64_t bytes, const BufferFill& fill) {
    chain_.buffers.push_back(
        {.name = fmt::format("{}: {}", group_, name), .bytes = bytes, .fill = fill});
    return chain_.buffers.back().name;
  }

  std::string add_halves(std::string_view name, int64_t count, const BufferFill& fill) {
    return add_weights(name, 2 * count, fill);
  }

  void add_step(std::string_view name, const std::string& text, BatchArgument batch,
                std::vector<Binding> bindings) {
    const auto case_of = [&](int64_t samples) {
      return parse_case(fmt::format("{} {}={}", text, batch.key, batch.factor * samples));
    };
    chain_.steps.push_back({fmt::format("{}: {}", group_, name), group_, case_of(call_.batch),
                            case_of(1), std::move(bindings)});
  }

  void add_activations() {
    add_activation("tokens", sizeof(int32_t), 1, call_.tokens);
    add_activation("mask", 1);
    add_activation(kEncoderState, 2 * hidden_);
    add_activation("x", hidden_);
    add_activation("y", hidden_);
    add_activation("qkv", 3 * hidden_);
    add_activation("features", encoder_.features);
    if (call_.packed_qkv) {
      add_activation("heads", hidden_, 3);
    } else {
      for (const char* part : kHeadParts) add_activation(part, hidden_);
    }
    if (!call_.fused_attention) add_activation("logits", encoder_.heads * call_.seq_len);
    if (call_.int32_down) add_activation("sums", sizeof(int32_t) * hidden_);
  }

  enum HeadPart { kQuery, kKey, kValue };
  static constexpr const char* kHeadParts[] = {"query", "key", "value"};

  Binding bind_part(const char* tensor, HeadPart part) const {
    return call_.packed_qkv ? Binding{tensor, "heads", part} : Binding{tensor, kHeadParts[part]};
  }

  std::string head_sizes() const {
    return fmt::format("seq_len={} heads={} head_dim={}", call_.seq_len, encoder_.heads, head_dim_);
  }

  const char* mask_argument() const { return call_.masked ? "" : " mask=absent"; }

  void add_linear(std::string_view name, const EncoderDense& dense, int64_t out, int64_t in,
                  const std::string& scaling, const char* from, const char* to) {
    const std::string weight = add_weights(fmt::format("{} weight", name), out * in, dense.weight);
    add_step(name, fmt::format("gemm m={} k={} {}", out, in, scaling), {"n", call_.seq_len},
             {{"a", weight}, {"b", from}, {"c", to}});
  }

  static std::string alpha_argument(double left, double right, double result) {
    return fmt::format("alpha={}", requantiser(left, right, result));
  }

  // A layer norm that feeds the product `next` writes int8 to "x". The last one has no such output.
  void add_norm(std::string_view name, std::string text, const EncoderNorm& norm, const char* input,
                const EncoderDense* next, float next_range) {
    const auto vector = [&](const char* tensor, const BufferFill& fill) {
      return Binding{tensor, add_halves(fmt::format("{} {}", name, tensor), hidden_, fill)};
    };
    std::vector<Binding> bindings{{"input", input},
                                  {"residual", kEncoderState},
                                  {"output", "x"},
                                  vector("scale", norm.scale),
                                  vector("bias", norm.bias)};
    text += fmt::format(" hidden={}", hidden_);
    if (next != nullptr) {
      text += fmt::format(" quant_scale={}", codes_per_unit(next_range));
      bindings.push_back(vector("residual_bias", next->bias));
    } else {
      text += " in_place=true";
    }
    add_step(name, text, tokens_, std::move(bindings));
  }

  void add_embeddings() {
    group_ = "embeddings";
    add_step(
        "lookup",
        fmt::format("embedding_i8 seq_len={} hidden={} vocabulary={} pad_id={} dequant_scale={}",
                    call_.seq_len, hidden_, encoder_.vocabulary, encoder_.pad_id,
                    code_step(encoder_.embedding_range)),
        kSequences,
        {{"token_emb",
          add_weights("words", encoder_.vocabulary * hidden_, encoder_.token_embeddings)},
         {"pos_emb",
          add_halves("positions", call_.seq_len * hidden_, encoder_.position_embeddings)},
         {"tokens", "tokens"},
         {"output", kEncoderState},
         {"pad_mask", "mask"}});
    const EncoderLayer& first = encoder_.layers.front();
    add_norm("norm", "ln_f16_i8_sep residual_in_place=true", encoder_.embedding_norm, kEncoderState,
             &first.projection, first.ranges.input);
  }

  void add_qkv(const EncoderLayer& layer) {
    const reference::BertRanges& range = layer.ranges;
    add_linear("qkv", layer.qkv, 3 * hidden_, hidden_,
               alpha_argument(range.input, layer.qkv.range, range.qkv), "x", "qkv");
    std::vector<Binding> bindings{
        {"ori_qkv", "qkv"}, {"qkv_bias", add_halves("qkv bias", 3 * hidden_, layer.qkv.bias)}};
    if (call_.packed_qkv) {
      bindings.push_back(bind_part("new_qkv", kQuery));
    } else {
      bindings.insert(bindings.end(), {bind_part("new_q", kQuery), bind_part("new_k", kKey),
                                       bind_part("new_v", kValue)});
    }
    add_step(
        "split heads",
        fmt::format("arrange_qkv_i8 {} separate={} dequant_scale={} quant_scale={}", head_sizes(),
                    !call_.packed_qkv, code_step(range.qkv), codes_per_unit(range.heads)),
        kSequences, std::move(bindings));
  }

  void add_fused_attention(const reference::BertRanges& range) {
    add_step(
        "attention",
        fmt::format("attention_i8 {0} qmax={1} kmax={1} vmax={1} smax={2} qkmax={3} rmax={4}{5}",
                    head_sizes(), range.heads, range.probabilities, range.logits, range.context,
                    mask_argument()),
        kSequences,
        {bind_part("q", kQuery),
         bind_part("k", kKey),
         bind_part("v", kValue),
         {"mask", "mask"},
         {"c", "y"}});
  }

  void add_unfused_attention(const reference::BertRanges& range) {
    const BatchArgument matrices{"batch", encoder_.heads};
    add_step(
        "logits",
        fmt::format("gemm m={0} n={0} k={1} {2}", call_.seq_len, head_dim_,
                    alpha_argument(range.heads, range.heads, range.logits * std::sqrt(head_dim_))),
        matrices, {bind_part("a", kKey), bind_part("b", kQuery), {"c", "logits"}});
    add_step("softmax",
             fmt::format(
                 "softmax_i8 heads={} seq_len={} in_place=true dequant_scale={} quant_scale={}{}",
                 encoder_.heads, call_.seq_len, code_step(range.logits),
                 codes_per_unit(range.probabilities), mask_argument()),
             kSequences, {{"correlation", "logits"}, {"src_padding_mask", "mask"}});
    add_step("context",
             fmt::format("gemm transa=n m={0} n={1} k={1} {2}", head_dim_, call_.seq_len,
                         alpha_argument(range.probabilities, range.heads, range.context)),
             matrices, {bind_part("a", kValue), {"b", "logits"}, {"c", "y"}});
  }

  void add_projection(const EncoderLayer& layer) {
    const reference::BertRanges& range = layer.ranges;
    add_step("join heads", "arrange_output_i8 " + head_sizes(), kSequences,
             {{"ori_q", "y"}, {"new_q", "x"}});
    add_linear("projection", layer.projection, hidden_, hidden_,
               alpha_argument(range.context, layer.projection.range, range.projection), "x", "y");
    add_norm("attention norm",
             fmt::format("ln_i8_i8 dequant_scale={}", code_step(range.projection)),
             layer.attention_norm, "y", &layer.down, range.middle);
  }

  void add_feed_forward(const EncoderLayer& layer, const EncoderLayer* next) {
    const reference::BertRanges& range = layer.ranges;
    add_linear("up", layer.up, encoder_.features, hidden_,
               alpha_argument(range.middle, layer.up.range, range.up), "x", "features");
    add_step(
        "gelu",
        fmt::format("bias_gelu_i8 features={} in_place=true dequant_scale={} quant_scale={}",
                    encoder_.features, code_step(range.up), codes_per_unit(range.gelu)),
        tokens_,
        {{"input", "features"}, {"bias", add_halves("up bias", encoder_.features, layer.up.bias)}});

    const bool wide = call_.int32_down;
    const char* result = wide ? "sums" : "y";
    add_linear(
        "down", layer.down, hidden_, encoder_.features,
        wide ? "c_type=i32 alpha=1" : alpha_argument(range.gelu, layer.down.range, range.down),
        "features", result);
    const float step = code_step(wide ? double{range.gelu} * layer.down.range / 127 : range.down);
    add_norm("output norm",
             fmt::format("ln_{}_{} dequant_scale={}", wide ? "i32" : "i8",
                         next != nullptr ? "i8" : "f16", step),
             layer.output_norm, result, next != nullptr ? &next->projection : nullptr,
             next != nullptr ? next->ranges.input : 0);
  }

  static constexpr BatchArgument kSequences{"batch", 1};

  const Encoder& encoder_;
  const EncoderCall& call_;
  int64_t hidden_;
  int64_t head_dim_;
  BatchArgument tokens_;
  std::string group_;
  Chain chain_;
};

}  // namespace

Chain encoder_chain(const Encoder& encoder, const EncoderCall& call) {
  return EncoderBuilder(encoder, call).build();
}

}  // namespace cuinfer::harness
