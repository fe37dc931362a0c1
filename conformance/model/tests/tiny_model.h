// A small BERT folder with random weights, which a test may spoil before it is written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <cuinfer_reference/element.h>

namespace cuinfer::harness {

class TinyModel {
 public:
  struct Tensor {
    std::vector<int64_t> shape;
    std::vector<double> values;  // exact in fp16 and bf16
  };

  TinyModel();
  ~TinyModel();

  const std::filesystem::path& folder() const { return folder_; }
  // Writes config.json, vocab.txt and the weights, and returns the folder.
  const std::filesystem::path& write(int shards = 1) const;
  std::filesystem::path write_file(const std::string& name, std::string_view contents) const;

  // In each layer, makes a value channel and a feature hundreds of times larger, and the weights
  // that read them smaller by as much. Trained models have such channels.
  void plant_outliers();
  // Makes it a BertForTokenClassification with the tags B, O and I.
  void add_tag_head();
  // Writes a text of random sentences and pairs, which the seed decides.
  std::filesystem::path write_text(const std::string& name, int lines, uint64_t seed) const;

  std::map<std::string, std::string> config;  // values are JSON
  std::string vocabulary;
  std::map<std::string, Tensor> tensors;
  reference::Type type = reference::Type::f32;

 private:
  std::filesystem::path folder_;
};

// A safetensors file from its two parts.
std::string safetensors_bytes(const std::string& header, const std::string& data);

}  // namespace cuinfer::harness
