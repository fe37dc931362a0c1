// What perf prints. Each function returns whole lines.
#pragma once

#include <span>
#include <string>

#include "perf/wall_clock.h"
#include "reports/results.h"

namespace cuinfer::perf {

// "1,480 TOP/s" for a case with operations, else "2,710 GB/s".
std::string rate_text(const reports::CaseResult& result);

std::string ceilings_text(std::span<const reports::Ceiling> ceilings);

// A row for each case as it finishes, under a heading for each label.
class CaseTable {
 public:
  explicit CaseTable(bool peers) : peers_(peers) {}

  std::string header() const;
  std::string row(const reports::CaseResult& result);

 private:
  bool peers_;
  std::string label_;
};

// The geometric means of each label. Empty if nothing was timed.
std::string groups_text(const reports::Results& results);

std::string wall_time_text(std::span<const WallClock::Activity> activities);

}  // namespace cuinfer::perf
