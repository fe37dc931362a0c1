// Making an encoder from a model. All work is on the default stream, which orders it after the
// caller's own copies.
#include "encoder/encoder.h"

#include <cfloat>
#include <deque>
#include <string>
#include <utility>

#include "core/error.h"
#include "device/card.h"
#include "encoder/packing.h"

namespace cuinfer {
namespace {

struct Validity {
  float lowest;
  float highest;
  const char* complaint;
};

constexpr Validity kFinite = {-FLT_MAX, FLT_MAX, "a NaN or an infinity"};
constexpr Validity kHalf = {-65504, 65504, "a value that is not a finite half"};
constexpr Validity kStep = {FLT_MIN, FLT_MAX, "a step that is not a positive, normal number"};

// Brings a model's arrays to the device, and checks their values there.
class Importer {
 public:
  Importer(Type type, size_t most_arrays)
      : type_(type), flags_(allocate_device_memory(most_arrays * sizeof(int))) {
    queue_zeros(flags_.get(), most_arrays * sizeof(int), nullptr);
  }

  // `array` lacks its flag, and its `from` may be host memory.
  void import(ArrayImport array, const Validity& validity, const std::string& name) {
    const size_t bytes = array.rows * array.width * size_of(array.from_type);
    const Scratch copy(bytes, nullptr);
    queue_copy(copy.as<void>(), array.from, bytes, nullptr);
    array.from = copy.as<void>();
    array.lowest = validity.lowest;
    array.highest = validity.highest;
    array.is_invalid = static_cast<int*>(flags_.get()) + complaints_.size();
    complaints_.push_back(name + " holds " + validity.complaint);
    import_array(array, nullptr);
  }

  // These two last until release().
  const float* floats(const void* data, int rows, int width, const std::string& name) {
    return temporary({data, type_, nullptr, Type::f32, rows, width, width}, kFinite, name);
  }
  const float* steps(const float* data, int width, const std::string& name) {
    return temporary({data, Type::f32, nullptr, Type::f32, 1, width, width}, kStep, name);
  }
  void release() { temporaries_.clear(); }

  void wait_and_check() const {
    std::vector<int> flags(complaints_.size());
    queue_copy(flags.data(), flags_.get(), flags.size() * sizeof(int), nullptr);
    wait_for_stream(nullptr);
    for (size_t i = 0; i < flags.size(); ++i) {
      if (flags[i] != 0) fail(CUINFER_STATUS_BAD_PARAM, "%s", complaints_[i].c_str());
    }
  }

 private:
  const float* temporary(ArrayImport array, const Validity& validity, const std::string& name) {
    array.to =
        temporaries_.emplace_back(array.rows * array.width * sizeof(float), nullptr).as<void>();
    import(array, validity, name);
    return static_cast<const float*>(array.to);
  }

  Type type_;
  DeviceMemory flags_;
  std::vector<std::string> complaints_;
  std::deque<Scratch> temporaries_;
};

class Builder {
 public:
  Builder(const cuinferExtEncoderModel_t& model, Type type)
      : model_(model),
        type_(type),
        encoder_{current_card().ordinal, model.hidden, model.heads, model.features, model.epsilon},
        importer_(type, kArraysOfLayer * (static_cast<size_t>(model.layerCount) + 1)) {}

  Encoder build() {
    for (int index = 0; index < model_.layerCount; ++index) add_layer(index);
    add_tables();
    importer_.wait_and_check();
    return std::move(encoder_);
  }

 private:
  static constexpr size_t kArraysOfLayer = 24;  // at most

  static std::string layer_name(int index) { return "layers[" + std::to_string(index) + "]."; }

  // The norm of the state that a layer takes.
  std::pair<cuinferExtEncoderNorm_t, std::string> norm_before(int index) const {
    if (index == 0) return {model_.embeddingNorm, "embeddingNorm"};
    return {model_.layers[index - 1].outputNorm, layer_name(index - 1) + "outputNorm"};
  }

  void* keep(size_t bytes) {
    return encoder_.memory.emplace_back(allocate_device_memory(bytes)).get();
  }

  void add_layer(int index) {
    const cuinferExtEncoderLayer_t& layer = model_.layers[index];
    const std::string name = layer_name(index);
    const int hidden = model_.hidden;
    PackedLayer packed = {{ProductKind::qkv, 3 * hidden, hidden},
                          {ProductKind::state, hidden, hidden},
                          {ProductKind::features, model_.features, hidden},
                          {ProductKind::state, hidden, model_.features},
                          layer.featureZero};
    auto* next = static_cast<int8_t*>(keep(packed.qkv.bytes() + packed.projection.bytes() +
                                           packed.up.bytes() + packed.down.bytes()));

    const auto [first_norm, first_norm_name] = norm_before(index);
    const auto read = [&](const cuinferExtEncoderProduct_t& from, PackedProduct& product,
                          const char* own_name, const cuinferExtEncoderNorm_t& norm,
                          const std::string& norm_name) {
      product.weights = std::exchange(next, next + product.bytes());
      const std::string prefix = name + own_name;
      return ProductPacking{
          importer_.floats(from.weights, product.outputs, product.inputs, prefix + ".weights"),
          importer_.floats(from.bias, 1, product.outputs, prefix + ".bias"),
          importer_.steps(from.inputSteps, product.inputs, prefix + ".inputSteps"),
          importer_.floats(norm.scale, 1, hidden, norm_name + ".scale"),
          importer_.floats(norm.bias, 1, hidden, norm_name + ".bias")};
    };
    ProductPacking qkv = read(layer.qkv, packed.qkv, "qkv", first_norm, first_norm_name);
    ProductPacking projection =
        read(layer.projection, packed.projection, "projection", first_norm, first_norm_name);
    ProductPacking up =
        read(layer.up, packed.up, "up", layer.attentionNorm, name + "attentionNorm");
    ProductPacking down =
        read(layer.down, packed.down, "down", layer.attentionNorm, name + "attentionNorm");
    qkv.output_steps = projection.input_steps;
    projection.output_steps = up.input_steps;
    up.output_steps = down.input_steps;
    down.input_zero = layer.featureZero;
    if (index + 1 < model_.layerCount) {
      down.output_steps = importer_.steps(model_.layers[index + 1].qkv.inputSteps, hidden,
                                          layer_name(index + 1) + "qkv.inputSteps");
    }

    pack_product(qkv, packed.qkv, nullptr);
    pack_product(projection, packed.projection, nullptr);
    pack_product(up, packed.up, nullptr);
    pack_product(down, packed.down, nullptr);
    importer_.release();
    encoder_.layers.push_back(packed);
  }

  EmbeddingTable table(const void* data, int rows, const char* name) {
    const int pitch = padded_width(model_.hidden);
    const size_t row_bytes = static_cast<size_t>(pitch) * size_of(Type::f16);
    void* kept = keep(greatest(rows, 1) * row_bytes);
    if (rows == 0) {
      queue_zeros(kept, row_bytes, nullptr);
      return {kept, 1};
    }
    importer_.import({data, type_, kept, Type::f16, rows, model_.hidden, pitch}, kHalf, name);
    return {kept, rows};
  }

  // Steps are kept as their inverses.
  const float* vector(const void* data, bool are_steps, const std::string& name) {
    const int pitch = padded_width(model_.hidden);
    ArrayImport array = {data,
                         are_steps ? Type::f32 : type_,
                         keep(pitch * sizeof(float)),
                         Type::f32,
                         1,
                         model_.hidden,
                         pitch};
    array.inverts = are_steps;
    importer_.import(array, are_steps ? kStep : kFinite, name);
    return static_cast<const float*>(array.to);
  }

  void add_tables() {
    const auto [norm, norm_name] = norm_before(model_.layerCount);
    encoder_.tables = {table(model_.tokenEmbeddings, model_.vocabulary, "tokenEmbeddings"),
                       table(model_.positionEmbeddings, model_.positions, "positionEmbeddings"),
                       table(model_.segmentEmbeddings, model_.segments, "segmentEmbeddings"),
                       vector(model_.layers[0].qkv.inputSteps, true, "layers[0].qkv.inputSteps"),
                       vector(norm.scale, false, norm_name + ".scale"),
                       vector(norm.bias, false, norm_name + ".bias")};
  }

  const cuinferExtEncoderModel_t& model_;
  Type type_;
  Encoder encoder_;
  Importer importer_;
};

}  // namespace

Encoder make_encoder(const cuinferExtEncoderModel_t& model, Type type) {
  return Builder(model, type).build();
}

}  // namespace cuinfer
