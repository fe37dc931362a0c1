// Results for the tests to start from.
#pragma once

#include <limits>
#include <string>

#include "reports/results.h"

namespace cuinfer::reports {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

inline CaseResult sample_case(const std::string& id, State state) {
  return {.id = id,
          .op = "gemm",
          .state = state,
          .reproduce = "conformance --case '" + id + "' --backend cuda"};
}

inline CaseResult wrong_case() {
  CaseResult result = sample_case("gemm m=3", State::failed);
  result.message = "2 of 6 elements are wrong";
  const OutputResult output{
      .name = "c",
      .axes = {"n", "m"},
      .shape = {2, 3},
      .judged = 6,
      .wrong = 2,
      .exact = 5,
      .worst_share = kInfinity,
      .mean_signed_error = -0.25,
      .worst = {{{1, 2}, 0.1 + 0.2, kNan, 1e-300}, {{0, 0}, -kInfinity, -0.0, 0}},
      .histogram = {4, 0, 0, 0, 0, 0, 0, 0, 0, 2},
      .map = {1, 3, {0.5F, 0, -1}}};
  result.runs = {{.implementation = "wgmma", .chosen = true, .outputs = {output}},
                 {.implementation = "mma", .passed = true}};
  return result;
}

inline Results on_gpu(std::vector<CaseResult> cases) {
  return {.program = "conformance",
          .suite = "sample",
          .tier = "full",
          .machine = {.backend = "cuda", .card = "Test GPU"},
          .cases = std::move(cases)};
}

inline bool holds(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

// The message of the Error that `action` throws; empty if it throws nothing.
template <class Error>
std::string message_of(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace cuinfer::reports
