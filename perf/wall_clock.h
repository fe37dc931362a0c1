// Where the main thread's time goes, for the closing line.
#pragma once

#include <algorithm>
#include <chrono>
#include <string_view>
#include <vector>

namespace cuinfer::perf {

class WallClock {
 public:
  struct Activity {
    std::string_view name;
    double seconds = 0;
  };

  // From now until the next call, time counts towards `name`, which must be a literal.
  void turn_to(std::string_view name) {
    const auto now = std::chrono::steady_clock::now();
    activities_[current_].seconds += std::chrono::duration<double>(now - since_).count();
    since_ = now;
    current_ = std::ranges::find(activities_, name, &Activity::name) - activities_.begin();
    if (current_ == activities_.size()) activities_.push_back({name});
  }

  // In order of first use.
  const std::vector<Activity>& activities() {
    turn_to(activities_[current_].name);
    return activities_;
  }

 private:
  std::vector<Activity> activities_ = {{"start-up"}};
  size_t current_ = 0;
  std::chrono::steady_clock::time_point since_ = std::chrono::steady_clock::now();
};

}  // namespace cuinfer::perf
