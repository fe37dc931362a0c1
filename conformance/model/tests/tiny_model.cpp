#include "conformance/model/tests/tiny_model.h"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "conformance/core/fill.h"

namespace cuinfer::harness {
namespace {

constexpr int64_t kHidden = 32;
constexpr int64_t kFeatures = 48;

std::string json_object(const std::map<std::string, std::string>& members) {
  std::string text;
  for (const auto& [key, value] : members) {
    text += fmt::format(R"({}"{}": {})", text.empty() ? "" : ", ", key, value);
  }
  return "{" + text + "}";
}

}  // namespace

TinyModel::TinyModel()
    : config{{"model_type", R"("bert")"},  {"hidden_size", "32"},
             {"num_attention_heads", "2"}, {"intermediate_size", "48"},
             {"num_hidden_layers", "2"},   {"max_position_embeddings", "10"},
             {"vocab_size", "16"},         {"type_vocab_size", "2"}},
      vocabulary("a\n[UNK]\n[CLS]\n[SEP]\n[PAD]\nthe\ncat\ndog\nsat\nran\non\nmat\n##s\n.\n") {
  std::string name = (std::filesystem::temp_directory_path() / "tiny-bert-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  folder_ = name;

  Random random(1);
  const auto add = [&](const std::string& tensor, const std::vector<int64_t>& shape, double mean,
                       double deviation) {
    std::vector<double> values(shape.size() == 2 ? shape[0] * shape[1] : shape[0]);
    for (double& value : values) {
      value = std::round(64 * (mean + deviation * random.normal())) / 64;
    }
    tensors[tensor] = {shape, values};
  };
  const auto add_norm = [&](const std::string& owner) {
    add(owner + ".LayerNorm.weight", {kHidden}, 1, 0.2);
    add(owner + ".LayerNorm.bias", {kHidden}, 0, 0.3);
  };
  const auto add_dense = [&](const std::string& dense, int64_t out, int64_t in) {
    add(dense + ".weight", {out, in}, 0, 1 / std::sqrt(in));
    add(dense + ".bias", {out}, 0, 0.5);
  };
  add("embeddings.word_embeddings.weight", {16, kHidden}, 0, 0.5);
  add("embeddings.position_embeddings.weight", {10, kHidden}, 0, 0.5);
  add("embeddings.token_type_embeddings.weight", {2, kHidden}, 0, 0.5);
  add_norm("embeddings");
  for (const std::string layer : {"encoder.layer.0.", "encoder.layer.1."}) {
    for (const char* part : {"self.query", "self.key", "self.value", "output.dense"}) {
      add_dense(layer + "attention." + part, kHidden, kHidden);
    }
    add_norm(layer + "attention.output");
    add_dense(layer + "intermediate.dense", kFeatures, kHidden);
    add_dense(layer + "output.dense", kHidden, kFeatures);
    add_norm(layer + "output");
  }
}

TinyModel::~TinyModel() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void TinyModel::plant_outliers() {
  const auto enlarge = [&](const std::string& writer, const std::string& reader, int64_t channel) {
    constexpr double kFactor = 256;
    tensors[writer + ".bias"].values[channel] *= kFactor;
    for (int64_t k = 0; k < kHidden; ++k) {
      tensors[writer + ".weight"].values[channel * kHidden + k] *= kFactor;
      Tensor& weights = tensors[reader + ".weight"];
      weights.values[k * weights.shape[1] + channel] /= kFactor;
    }
  };
  for (const std::string layer : {"encoder.layer.0.", "encoder.layer.1."}) {
    enlarge(layer + "attention.self.value", layer + "attention.output.dense", 5);
    enlarge(layer + "intermediate.dense", layer + "output.dense", 7);
  }
}

void TinyModel::add_tag_head() {
  config["architectures"] = R"(["BertForTokenClassification"])";
  config["id2label"] = R"({"0": "B", "1": "O", "2": "I"})";
  tensors["classifier.bias"] = {{3}, {0, -3.5, 0}};  // so that O is not every word's tag
  Tensor& weights = tensors["classifier.weight"] = {{3, kHidden}, {}};
  Random random(2);
  for (int64_t i = 0; i < 3 * kHidden; ++i) {
    weights.values.push_back(static_cast<double>(random.integer(-8, 8)) / 8);
  }
}

std::filesystem::path TinyModel::write_text(const std::string& name, int lines,
                                            uint64_t seed) const {
  constexpr const char* kWords[] = {"a", "the", "cat", "dog", "sat", "ran", "on", "mat", "."};
  Random random(seed);
  std::string text;
  for (int line = 0; line < lines; ++line) {
    for (int64_t left = random.integer(5, 7); left > 0; --left) {
      text += kWords[random.bits() % std::size(kWords)];
      text += left == 1 ? '\n' : left == 4 && line % 3 == 0 ? '\t' : ' ';
    }
  }
  return write_file(name, text);
}

std::filesystem::path TinyModel::write_file(const std::string& name,
                                            std::string_view contents) const {
  std::ofstream(folder_ / name, std::ios::binary) << contents;
  return folder_ / name;
}

const std::filesystem::path& TinyModel::write(int shards) const {
  using reference::Type;
  write_file("config.json", json_object(config));
  write_file("vocab.txt", vocabulary);
  const char* dtype = type == Type::f32    ? "F32"
                      : type == Type::f16  ? "F16"
                      : type == Type::bf16 ? "BF16"
                                           : "I8";
  std::map<std::string, std::string> weight_map;
  for (int shard = 0; shard < shards; ++shard) {
    const std::string file =
        shards == 1 ? "model.safetensors" : fmt::format("part-{}.safetensors", shard);
    std::map<std::string, std::string> header{{"__metadata__", R"({"format": "pt"})"}};
    std::string data;
    int index = 0;
    for (const auto& [name, tensor] : tensors) {
      if (index++ % shards != shard) continue;
      const size_t begin = data.size();
      data.resize(begin + tensor.values.size() * size_of(type));
      reference::write(&data[begin], type, 0, 1, tensor.values);
      header[name] = fmt::format(R"({{"dtype": "{}", "shape": [{}], "data_offsets": [{}, {}]}})",
                                 dtype, fmt::join(tensor.shape, ", "), begin, data.size());
      weight_map[name] = fmt::format(R"("{}")", file);
    }
    write_file(file, safetensors_bytes(json_object(header), data));
  }
  if (shards > 1) {
    write_file("model.safetensors.index.json",
               json_object({{"weight_map", json_object(weight_map)}}));
  }
  return folder_;
}

std::string safetensors_bytes(const std::string& header, const std::string& data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

}  // namespace cuinfer::harness
