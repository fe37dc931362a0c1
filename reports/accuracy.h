// How close a model's int8 result is to its fp32 one, beside the minimums that the run was given.
#pragma once

#include <string>
#include <vector>

#include "reports/results.h"

namespace cuinfer::reports {

struct AccuracyFigure {
  std::string name;      // "mean cosine", "tag agreement" or "entity agreement"
  std::string sentence;  // the figure, and its minimum if it has one
  bool gated = false;    // it has a minimum
  bool missed = false;   // it is below that, or could not be measured
};

// Empty for a run without a model.
std::vector<AccuracyFigure> accuracy_figures(const Results& results);

}  // namespace cuinfer::reports
