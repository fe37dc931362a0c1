#pragma once

#include <cstdint>

namespace cuinfer {

enum class Activation : uint8_t { none, relu, gelu, sigmoid, silu, tanh };

}  // namespace cuinfer
