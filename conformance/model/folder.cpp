#include "conformance/model/folder.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "conformance/core/errors.h"
#include "conformance/model/input_file.h"
#include "conformance/model/safetensors.h"

namespace cuinfer::harness {
namespace {

// config.json or tokenizer_config.json. A null value counts as absent.
class ModelSettings {
 public:
  ModelSettings(std::filesystem::path file, bool required) : file_(std::move(file)) {
    std::error_code ignored;
    if (required || std::filesystem::exists(file_, ignored)) {
      json_ = parse_json_object(read_input(file_), file_);
    }
  }

  [[noreturn]] void reject(std::string_view reason) const { reject_file(file_, reason); }

  int64_t size(const char* key) const {
    constexpr int kLargest = std::numeric_limits<int32_t>::max();
    const nlohmann::json* value = find(key);
    if (value == nullptr) reject(fmt::format("has no {}, which every BERT has", key));
    if (!value->is_number_integer() || value->get<double>() < 1 ||
        value->get<double>() > kLargest) {
      reject_value(key, fmt::format("a whole number from 1 to {}", kLargest));
    }
    return value->get<int64_t>();
  }

  double number(const char* key, double fallback) const {
    const nlohmann::json* value = find(key);
    if (value == nullptr) return fallback;
    if (!value->is_number() || value->get<double>() < 0) reject_value(key, "a number, 0 or more");
    return value->get<double>();
  }

  bool flag(const char* key, bool fallback) const {
    const nlohmann::json* value = find(key);
    if (value == nullptr) return fallback;
    if (!value->is_boolean()) reject_value(key, "true or false");
    return value->get<bool>();
  }

  // A special token may be saved as an object, with its text as "content".
  std::string text(const char* key, const std::string& fallback) const {
    const nlohmann::json* value = find(key);
    if (value == nullptr) return fallback;
    if (value->contains("content")) value = &value->at("content");
    if (!value->is_string()) reject_value(key, "a string");
    return value->get<std::string>();
  }

  // The first choice is the default.
  std::string choice(const char* key, const std::vector<std::string>& choices) const {
    std::string value = text(key, choices.front());
    if (std::ranges::count(choices, value) == 0) {
      reject(fmt::format(R"({} is "{}"; the int8 BERT encoder needs "{}")", key, value,
                         fmt::join(choices, R"(" or ")")));
    }
    return value;
  }

  bool lists(const char* key, const char* word) const {
    const nlohmann::json* value = find(key);
    return value != nullptr && std::find(value->begin(), value->end(), word) != value->end();
  }

  // An object whose keys count from 0. Empty if it is absent.
  std::vector<std::string> numbered(const char* key) const {
    const nlohmann::json* value = find(key);
    std::vector<std::string> words;
    for (size_t i = 0; value != nullptr && i < value->size(); ++i) {
      const auto word = value->find(std::to_string(i));
      if (word == value->end() || !word->is_string())
        reject_value(key, "an object with a string for each number from 0");
      words.push_back(word->get<std::string>());
    }
    return words;
  }

 private:
  const nlohmann::json* find(const char* key) const {
    const auto value = json_.find(key);
    return value == json_.end() || value->is_null() ? nullptr : &*value;
  }

  [[noreturn]] void reject_value(const char* key, std::string_view wanted) const {
    reject(fmt::format("{} is {}, but must be {}", key, json_.at(key).dump(), wanted));
  }

  std::filesystem::path file_;
  nlohmann::json json_ = nlohmann::json::object();
};

// Finds the encoder's tensors under either spelling, and holds them to config.json's sizes.
class BertWeights {
 public:
  explicit BertWeights(const std::filesystem::path& folder)
      : folder_(folder), tensors_(list_safetensors_folder(folder)) {}

  std::vector<float> read(const std::string& name, const std::vector<int64_t>& shape) {
    const StoredTensor* tensor = find(name);
    if (tensor == nullptr) {
      reject_file(folder_, fmt::format("the weights lack {}, so they are not those of the BERT "
                                       "that config.json describes",
                                       name));
    }
    if (tensor->shape != shape) {
      reject_file(tensor->file,
                  fmt::format("tensor {} is [{}], but config.json makes it [{}]", name,
                              fmt::join(tensor->shape, ", "), fmt::join(shape, ", ")));
    }
    types_.insert(tensor->dtype == "F32" ? "fp32" : tensor->dtype == "F16" ? "fp16" : "bf16");
    return tensor->read();
  }

  // Adds the rows of one projection below those that `dense` has.
  void append(reference::BertDense& dense, const std::string& name, int64_t out, int64_t in) {
    const std::vector<float> weight = read(name + ".weight", {out, in});
    const std::vector<float> bias = read(name + ".bias", {out});
    dense.weight.insert(dense.weight.end(), weight.begin(), weight.end());
    dense.bias.insert(dense.bias.end(), bias.begin(), bias.end());
  }

  reference::BertNorm norm(const std::string& owner, int64_t width) {
    const std::string name = owner + ".LayerNorm.";
    const bool greek = find(name + "gamma") != nullptr;
    return {.scale = read(name + (greek ? "gamma" : "weight"), {width}),
            .bias = read(name + (greek ? "beta" : "bias"), {width})};
  }

  const StoredTensor* find(const std::string& name) const {
    for (const char* prefix : {"", "bert."}) {
      if (const auto found = tensors_.find(prefix + name); found != tensors_.end()) {
        return &found->second;
      }
    }
    return nullptr;
  }

  std::string types() const { return fmt::format("{}", fmt::join(types_, " and ")); }

 private:
  std::filesystem::path folder_;
  StoredTensors tensors_;
  std::set<std::string> types_;
};

reference::BertModel read_architecture(const ModelSettings& config) {
  config.choice("model_type", {"bert"});
  config.choice("position_embedding_type", {"absolute"});
  if (config.flag("is_decoder", false)) config.reject("describes a decoder, not an encoder");
  const std::string activation =
      config.choice("hidden_act", {"gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh"});
  reference::BertModel model{.hidden = config.size("hidden_size"),
                             .heads = config.size("num_attention_heads"),
                             .features = config.size("intermediate_size"),
                             .epsilon = config.number("layer_norm_eps", 1e-12),
                             .tanh_gelu = activation != "gelu"};
  if (model.hidden % model.heads != 0) {
    config.reject(fmt::format("hidden_size {} is not a multiple of num_attention_heads {}",
                              model.hidden, model.heads));
  }
  return model;
}

void read_embeddings(const ModelSettings& config, BertWeights& weights,
                     reference::BertModel& model) {
  const auto table = [&](const char* name, const char* rows) {
    return weights.read(fmt::format("embeddings.{}_embeddings.weight", name),
                        {config.size(rows), model.hidden});
  };
  model.token_embeddings = table("word", "vocab_size");
  model.position_embeddings = table("position", "max_position_embeddings");
  model.segment_embeddings = table("token_type", "type_vocab_size");
  model.embedding_norm = weights.norm("embeddings", model.hidden);
}

void read_layers(const ModelSettings& config, BertWeights& weights, reference::BertModel& model) {
  const int64_t layers = config.size("num_hidden_layers");
  const int64_t hidden = model.hidden;
  if (weights.find(fmt::format("encoder.layer.{}.output.dense.weight", layers)) != nullptr) {
    config.reject(fmt::format("num_hidden_layers is {}, but the weights have more", layers));
  }
  for (int64_t index = 0; index < layers; ++index) {
    const std::string name = fmt::format("encoder.layer.{}.", index);
    reference::BertLayer& layer = model.layers.emplace_back();
    for (const char* part : {"query", "key", "value"}) {
      weights.append(layer.qkv, name + "attention.self." + part, hidden, hidden);
    }
    weights.append(layer.projection, name + "attention.output.dense", hidden, hidden);
    layer.attention_norm = weights.norm(name + "attention.output", hidden);
    weights.append(layer.up, name + "intermediate.dense", model.features, hidden);
    weights.append(layer.down, name + "output.dense", hidden, model.features);
    layer.output_norm = weights.norm(name + "output", hidden);
  }
}

std::optional<TagHead> read_tag_head(const ModelSettings& config, BertWeights& weights,
                                     int64_t hidden) {
  if (!config.lists("architectures", "BertForTokenClassification")) return std::nullopt;
  const std::vector<std::string> tags = config.numbered("id2label");
  TagHead head;
  // Transformers saves no names for two unnamed tags.
  weights.append(head.dense, "classifier", tags.empty() ? 2 : std::ssize(tags), hidden);
  if (const auto outside = std::ranges::find(tags, "O"); outside != tags.end()) {
    head.outside = outside - tags.begin();
  }
  return head;
}

Tokenizer read_tokenizer(const std::filesystem::path& file, const ModelSettings& settings) {
  settings.choice("tokenizer_class", {"BertTokenizer", "BertTokenizerFast"});
  TokenizerOptions options;
  options.lower_case = settings.flag("do_lower_case", true);
  options.strip_accents = settings.flag("strip_accents", options.lower_case);
  options.split_ideographs = settings.flag("tokenize_chinese_chars", true);
  options.unknown = settings.text("unk_token", options.unknown);
  options.start = settings.text("cls_token", options.start);
  options.separator = settings.text("sep_token", options.separator);
  options.padding = settings.text("pad_token", options.padding);
  options.mask = settings.text("mask_token", options.mask);
  const std::string vocabulary = read_input(file);
  if (!is_utf8(vocabulary)) reject_file(file, "is not UTF-8 text");
  try {
    return {vocabulary, std::move(options)};
  } catch (const UsageError& error) {
    reject_file(file, error.what());
  }
}

}  // namespace

BertFolder read_bert_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) {
    reject_file(folder, "is not a folder with config.json, vocab.txt and model.safetensors");
  }
  const ModelSettings config(folder / "config.json", true);
  reference::BertModel model = read_architecture(config);

  const ModelSettings tokenizer_config(folder / "tokenizer_config.json", false);
  Tokenizer tokenizer = read_tokenizer(folder / "vocab.txt", tokenizer_config);
  // Fewer are usual, since tables are often padded to a round size.
  if (tokenizer.size() > config.size("vocab_size")) {
    reject_file(folder / "vocab.txt",
                fmt::format("has {} tokens, but config.json's vocab_size is {}", tokenizer.size(),
                            config.size("vocab_size")));
  }
  const auto positions = static_cast<double>(config.size("max_position_embeddings"));
  const auto longest = static_cast<int64_t>(
      std::min(positions, tokenizer_config.number("model_max_length", positions)));
  if (longest < 3) {
    reject_file(folder, "max_position_embeddings or model_max_length leaves no room for a word");
  }

  BertWeights weights(folder);
  read_embeddings(config, weights, model);
  read_layers(config, weights, model);
  std::optional<TagHead> tag_head = read_tag_head(config, weights, model.hidden);
  return {std::move(model), std::move(tokenizer), longest, weights.types(), std::move(tag_head)};
}

}  // namespace cuinfer::harness
