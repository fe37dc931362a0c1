// An fp32 BERT as the int8 encoder takes it.
#pragma once

#include <span>

#include <cuinfer_reference/bert_model.h>

#include "conformance/ops/bert/encoder.h"

namespace cuinfer::harness {

// Each matrix gets one range, its largest magnitude, and vectors become fp16. `ranges` are those of
// the layers' activations. The result has pad_id 0. Throws UsageError for a value beyond fp16.
Encoder quantize_model(const reference::BertModel& model,
                       std::span<const reference::BertRanges> ranges);

}  // namespace cuinfer::harness
