// A file is a little-endian 64-bit length, a JSON header of that length, and the tensors' bytes.
#include "conformance/model/safetensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include <cuinfer_reference/element.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "conformance/model/input_file.h"

namespace cuinfer::harness {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr uint64_t kLongestHeader = 100'000'000;  // the format's own limit

std::optional<reference::Type> float_type_of(const std::string& dtype) {
  if (dtype == "F32") return reference::Type::f32;
  if (dtype == "F16") return reference::Type::f16;
  if (dtype == "BF16") return reference::Type::bf16;
  return std::nullopt;
}

bool is_list_of_sizes(const nlohmann::json& entry, const char* key) {
  const auto list = entry.find(key);
  return list != entry.end() && list->is_array() &&
         std::all_of(list->begin(), list->end(), [](const nlohmann::json& size) {
           return size.is_number_unsigned() && size.get<int64_t>() >= 0;
         });
}

// Types that are never read here, such as that of position_ids, may have any size.
bool shape_fits_bytes(const StoredTensor& tensor) {
  const auto type = float_type_of(tensor.dtype);
  if (!type) return true;
  uint64_t bytes = reference::size_of(*type);
  for (const int64_t size : tensor.shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) return false;
  }
  return bytes == tensor.bytes;
}

StoredTensor parse_entry(const std::string& name, const nlohmann::json& entry,
                         const std::filesystem::path& file, uint64_t data_start) {
  if (!is_list_of_sizes(entry, "shape") || !is_list_of_sizes(entry, "data_offsets") ||
      entry["data_offsets"].size() != 2 || !entry.contains("dtype") ||
      !entry["dtype"].is_string()) {
    reject_file(file, fmt::format("tensor {} lacks a valid dtype, shape or data_offsets", name));
  }
  const auto begin = entry["data_offsets"][0].get<uint64_t>();
  const auto end = entry["data_offsets"][1].get<uint64_t>();
  StoredTensor tensor{.name = name,
                      .dtype = entry["dtype"].get<std::string>(),
                      .shape = entry["shape"].get<std::vector<int64_t>>(),
                      .file = file,
                      .offset = data_start + begin,
                      .bytes = end - begin};
  if (end < begin || !shape_fits_bytes(tensor)) {
    reject_file(file, fmt::format("tensor {} is {} [{}], which does not fit its bytes {} to {}",
                                  name, tensor.dtype, fmt::join(tensor.shape, ", "), begin, end));
  }
  return tensor;
}

void check_extents(const StoredTensors& tensors, const std::filesystem::path& file,
                   uint64_t file_bytes) {
  std::multimap<uint64_t, const StoredTensor*> by_offset;
  for (const auto& [name, tensor] : tensors) {
    if (tensor.bytes > 0) by_offset.emplace(tensor.offset, &tensor);
  }
  uint64_t end = 0;
  for (const auto& [offset, tensor] : by_offset) {
    if (offset < end) reject_file(file, fmt::format("tensor {} overlaps another", tensor->name));
    end = offset + tensor->bytes;
    if (end > file_bytes) {
      reject_file(file, fmt::format("is truncated: it has {} bytes, but tensor {} ends at {}",
                                    file_bytes, tensor->name, end));
    }
  }
}

StoredTensors list_shards(const std::filesystem::path& index_file) {
  const nlohmann::json index = parse_json_object(read_input(index_file), index_file);
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !weight_map->is_object()) {
    reject_file(index_file, "has no weight_map");
  }
  std::map<std::string, StoredTensors> shards;
  StoredTensors tensors;
  for (const auto& [name, value] : weight_map->items()) {
    const std::string shard = value.is_string() ? value.get<std::string>() : "";
    if (shard.empty() || shard.find('/') != std::string::npos) {
      reject_file(index_file, fmt::format("the shard of {} is not a file in this folder", name));
    }
    if (!shards.contains(shard)) {
      shards[shard] = list_safetensors_file(index_file.parent_path() / shard);
    }
    if (!shards[shard].contains(name)) {
      reject_file(index_file, fmt::format("puts {} in {}, which does not hold it", name, shard));
    }
    tensors[name] = shards[shard][name];
  }
  return tensors;
}

}  // namespace

std::vector<float> StoredTensor::read() const {
  const auto type = float_type_of(dtype);
  if (!type) {
    reject_file(file,
                fmt::format("tensor {} is {}; weights must be F32, F16 or BF16", name, dtype));
  }
  std::ifstream stream = open_input(file);
  stream.seekg(static_cast<std::streamoff>(offset));

  constexpr size_t kChunk = 16384;
  const size_t element_bytes = reference::size_of(*type);
  std::vector<float> values(bytes / element_bytes);
  std::vector<char> stored(kChunk * element_bytes);
  std::vector<double> wide(kChunk);
  for (size_t first = 0; first < values.size(); first += kChunk) {
    const size_t count = std::min(kChunk, values.size() - first);
    if (!stream.read(stored.data(), static_cast<std::streamsize>(count * element_bytes))) {
      reject_file(file, fmt::format("tensor {} cannot be read to its end", name));
    }
    reference::Array{stored.data(), *type}.read(0, 1, std::span(wide).first(count));
    for (size_t i = 0; i < count; ++i) {
      if (!std::isfinite(wide[i])) {
        reject_file(file,
                    fmt::format("tensor {} holds {} at element {}", name, wide[i], first + i));
      }
      values[first + i] = static_cast<float>(wide[i]);
    }
  }
  return values;
}

StoredTensors list_safetensors_file(const std::filesystem::path& file) {
  std::ifstream stream = open_input(file);
  std::error_code error;
  const uint64_t file_bytes = std::filesystem::file_size(file, error);
  uint64_t header_bytes = 0;
  auto* const start = reinterpret_cast<char*>(&header_bytes);
  if (error || !stream.read(start, sizeof header_bytes)) {
    reject_file(file, "is too short to be a safetensors file");
  }
  if (std::string_view(start, sizeof header_bytes) == "version ") {
    reject_file(file, "is a Git LFS pointer, not the weights; run `git lfs pull`");
  }
  if (header_bytes > kLongestHeader) reject_file(file, "is not a safetensors file");
  const uint64_t data_start = sizeof header_bytes + header_bytes;
  if (data_start > file_bytes) reject_file(file, "is truncated inside its header");

  std::string text(header_bytes, '\0');
  stream.read(text.data(), std::ssize(text));
  const nlohmann::json header = parse_json_object(text, file);
  StoredTensors tensors;
  for (const auto& [name, entry] : header.items()) {
    if (name != "__metadata__") tensors[name] = parse_entry(name, entry, file, data_start);
  }
  check_extents(tensors, file, file_bytes);
  return tensors;
}

StoredTensors list_safetensors_folder(const std::filesystem::path& folder) {
  const auto has = [&](const char* name) {
    std::error_code ignored;
    return std::filesystem::exists(folder / name, ignored);
  };
  constexpr const char* kWhole = "model.safetensors";
  constexpr const char* kIndex = "model.safetensors.index.json";
  if (has(kWhole)) return list_safetensors_file(folder / kWhole);
  if (has(kIndex)) return list_shards(folder / kIndex);
  reject_file(folder, fmt::format("has neither {} nor {}{}", kWhole, kIndex,
                                  has("pytorch_model.bin")
                                      ? "; convert pytorch_model.bin to safetensors first"
                                      : ""));
}

}  // namespace cuinfer::harness
