#include "conformance/ops/api_values.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/errors.h"

namespace cuinfer::harness {
namespace {

struct TypeRow {
  Type type;
  cudaDataType_t cuda;
  cuinferDataType_t cuinfer;
};

constexpr TypeRow kTypes[] = {
    {Type::i8, CUDA_R_8I, CUINFER_DATA_INT8},         {Type::u8, CUDA_R_8U, CUINFER_DATA_UINT8},
    {Type::i32, CUDA_R_32I, CUINFER_DATA_INT32},      {Type::f16, CUDA_R_16F, CUINFER_DATA_HALF},
    {Type::bf16, CUDA_R_16BF, CUINFER_DATA_BFLOAT16}, {Type::f32, CUDA_R_32F, CUINFER_DATA_FLOAT},
    {Type::f64, CUDA_R_64F, CUINFER_DATA_DOUBLE},
};

const TypeRow& row_of(Type type) { return *std::ranges::find(kTypes, type, &TypeRow::type); }

}  // namespace

int enum_value(std::string_view word, const std::vector<std::string>& choices) {
  const auto found = std::find(choices.begin(), choices.end(), word);
  return found == choices.end() ? kInvalidEnum : static_cast<int>(found - choices.begin());
}

int int_argument(const Args& args, std::string_view name) {
  const int64_t value = args.integer(name);
  if (!std::in_range<int>(value)) {
    throw UsageError(fmt::format("{}={} does not fit the API's int", name, value));
  }
  return static_cast<int>(value);
}

Param type_param(std::string name, const std::string& fallback, std::string help) {
  std::vector<std::string> choices{fallback};
  for (const TypeRow& row : kTypes) {
    if (name_of(row.type) != fallback) choices.emplace_back(name_of(row.type));
  }
  return word(std::move(name), std::move(choices), std::move(help));
}

Type type_argument(const Args& args, std::string_view name, Type otherwise) {
  for (const TypeRow& row : kTypes) {
    if (args.is(name, name_of(row.type))) return row.type;
  }
  return otherwise;
}

cudaDataType_t cuda_type(Type type) { return row_of(type).cuda; }

cuinferDataType_t cuinfer_type(Type type) { return row_of(type).cuinfer; }

std::string types_label(Type in, Type out) {
  return fmt::format("{}>{}", name_of(in), name_of(out));
}

double bytes_moved(const std::vector<TensorSpec>& tensors) {
  double bytes = 0;
  for (const TensorSpec& tensor : tensors) {
    if (tensor.absent || tensor.role == Role::workspace) continue;
    const int passes = tensor.role == Role::in_out ? 2 : 1;
    bytes += static_cast<double>(tensor.elements()) * size_of(tensor.type) * passes;
  }
  return bytes;
}

}  // namespace cuinfer::harness
