// An fp32 BERT as the call sequence takes it.
#pragma once

#include <span>

#include <cuinfer_reference/bert_model.h>

#include "conformance/ops/bert/encoder.h"

namespace cuinfer::harness {

// Each matrix gets one range, its largest magnitude, and vectors become fp16. `ranges` are those of
// the layers' activations. The result has pad_id 0. Throws UsageError for a value beyond fp16.
// The API has no segments, so the vocabulary is repeated for each of the first `segments`.
Encoder quantize_model(const reference::BertModel& model,
                       std::span<const reference::BertRanges> ranges, int64_t segments);

}  // namespace cuinfer::harness
