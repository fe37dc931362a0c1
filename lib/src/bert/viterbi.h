#pragma once

#include "core/dispatch.h"

namespace cuinfer {

struct ViterbiProblem {
  int batch;
  int length;
  int tags;
  const float* emissions;
  const int8_t* mask;  // may be null
  const float* start;
  const float* transitions;
  const float* end;
  int32_t* output;
};

const Implementations<ViterbiProblem>& viterbi_implementations();

}  // namespace cuinfer
