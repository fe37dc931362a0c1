// From a case's words and numbers to the values that the API takes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "conformance/core/op.h"

namespace cuinfer::harness {

// What the word "invalid" passes for an enum. No enum of the API has this value.
inline constexpr int kInvalidEnum = 99;

// The place of a word among `choices`, which list an enum's values in order; else kInvalidEnum.
int enum_value(std::string_view word, const std::vector<std::string>& choices);

// Throws UsageError if the value does not fit.
int int_argument(const Args& args, std::string_view name);

// Takes every element type, so that a case can pass one that the function refuses. The fallback is
// a type, or a word such as "same" that type_argument() turns into `otherwise`.
Param type_param(std::string name, const std::string& fallback, std::string help);
Type type_argument(const Args& args, std::string_view name, Type otherwise = Type::f32);

cudaDataType_t cuda_type(Type type);
cuinferDataType_t cuinfer_type(Type type);

// A column of the op by type matrix, such as "i8>f16".
std::string types_label(Type in, Type out);

// The sum over a plan's inputs and outputs of their elements' bytes.
double bytes_moved(const std::vector<TensorSpec>& tensors);

}  // namespace cuinfer::harness
