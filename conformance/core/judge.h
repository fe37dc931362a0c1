// Holds what the library stored against the reference, element by element.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "conformance/core/op.h"
#include "reports/results.h"

namespace cuinfer::harness {

// Rows to judge: ascending ranges that do not overlap.
using Sample = std::vector<Rows>;

// About `count` of `rows`: the first and the last few, and seeded ones spread over the rest. All
// of them if there are no more than `count`.
Sample sample_rows(int64_t rows, int64_t count, uint64_t seed);

// All rows if the reference can do them in about `seconds` of one core, else a sample that it can.
// The estimate comes from the plan alone, so it is the same on every machine. A staged plan has
// chosen its own rows.
Sample affordable_rows(const Plan& plan, double seconds, uint64_t seed);

struct Judgement {
  // For each result that was given, its outputs and in_outs in the order of the plan.
  std::vector<std::vector<reports::OutputResult>> results;
  int64_t rows_checked = 0;
  std::string vacuity;  // why the expected output is too dull to catch a fault; empty if it is not
};

// Runs the reference once, on many threads, and judges each of `results` (as from
// Placement::download_outputs) by it. The cost follows the sample, not the size of the tensors.
// For a staged plan the reference runs once for each result, and `sample` is its staged_rows.
Judgement judge(const Problem& problem, const Plan& plan, const Tensors& inputs,
                std::span<const Tensors> results, const Sample& sample);

// Lines that count each output's wrong elements and show the worst. Empty if none is wrong.
std::string describe_wrong(std::span<const reports::OutputResult> outputs);

}  // namespace cuinfer::harness
