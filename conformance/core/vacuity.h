// Tells when an expected output is so dull that a faulty kernel would likely give it too.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "conformance/core/op.h"

namespace cuinfer::harness {

// Looks at an even sample of a few thousand elements, or a few hundred rows.
class VacuityMeter {
 public:
  // `judged_share` is the part of the tensor that add() will be given.
  VacuityMeter(const TensorSpec& spec, double judged_share);

  void add(int64_t first, std::span<const Bounded> values);  // thread-safe

  // Why the output is vacuous; empty if it is not.
  std::string verdict();

 private:
  // Part of a row along the last axis, or one element.
  struct Group {
    double first = 0;  // as stored
    bool varies = false;
    bool telling = false;  // has an element that is not zero, saturated, NaN or unbounded
  };

  Group summarise(std::span<const Bounded> values) const;

  const TensorSpec& spec_;
  double lowest_;  // the values at which it saturates
  double highest_;
  int64_t width_ = 1;  // elements in a group
  int64_t step_ = 1;   // groups from one that is looked at to the next
  std::mutex mutex_;
  std::map<int64_t, Group> groups_;
};

}  // namespace cuinfer::harness
