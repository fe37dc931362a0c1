// The Hopper flash kernel's entry. A file in sm90/ has its instances for each type.
#pragma once

#include "attention/flash.h"

namespace cuinfer {

constexpr int kSm90Queries = 128;  // in the smallest tile
constexpr int kSm90WidestHead = 256;

template <Type kType>
void run_flash_sm90(const FlashProblem& problem, cudaStream_t stream);

}  // namespace cuinfer
