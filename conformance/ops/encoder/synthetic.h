// The cases of fused_encoder: what their parameters stand for.
#pragma once

#include <memory>

#include "conformance/mutate/fault.h"
#include "conformance/ops/encoder/model.h"
#include "conformance/ops/encoder/shape.h"

namespace cuinfer::harness::fused {

// Throws UsageError.
Shape shape_of_case(const Args& args);
int positions_of_case(const Args& args);

// It follows from the arguments alone, since the library sizes a workspace only for an encoder that
// it has made, and that comes before a case has a seed.
std::shared_ptr<Model> synthetic_model(const Args& args);

Faults encoder_faults();
// The FaultModel of the encoder, for a case that judges all its sequences and layers.
void run_fp32_model(FaultyCall& call, Rows rows);

}  // namespace cuinfer::harness::fused
