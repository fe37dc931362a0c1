// Whether a token-classification head gives int8 states the tags that it gives fp32 ones.
#pragma once

#include <span>

#include "conformance/model/folder.h"
#include "reports/results.h"

namespace cuinfer::harness {

// Both are the final states of the same tokens, [tokens, hidden]. The head runs in fp32.
void count_tags(const TagHead& head, std::span<const float> int8_states,
                std::span<const float> fp32_states, reports::TagAgreement& counts);

}  // namespace cuinfer::harness
