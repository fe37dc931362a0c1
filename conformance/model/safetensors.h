// The tensors of a model folder: model.safetensors, or the shards that its index names.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace cuinfer::harness {

struct StoredTensor {
  std::string name;
  std::string dtype;  // as the file spells it: "F32", "BF16", "I64", ...
  std::vector<int64_t> shape;
  std::filesystem::path file;
  uint64_t offset = 0;  // from the start of the file
  uint64_t bytes = 0;

  // Throws UsageError unless the tensor is fp32, fp16 or bf16 and all of it is finite.
  std::vector<float> read() const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

// These read headers only, and throw UsageError for one that does not fit its file.
StoredTensors list_safetensors_file(const std::filesystem::path& file);
StoredTensors list_safetensors_folder(const std::filesystem::path& folder);

}  // namespace cuinfer::harness
