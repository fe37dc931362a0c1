// Keeps cases that run side by side from using more memory together than there is.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

namespace cuinfer::harness {

struct MemoryNeed {
  int64_t host = 0;
  int64_t gpu = 0;
};

class MemoryBudget {
 public:
  explicit MemoryBudget(MemoryNeed capacity) : capacity_(capacity), free_(capacity) {}

  // Why `need` can never be met; empty if it can.
  std::string shortfall(MemoryNeed need) const;

  // Waits until `need` is free, and holds it until the result is dropped. It must have no
  // shortfall.
  [[nodiscard]] std::shared_ptr<void> reserve(MemoryNeed need);

 private:
  const MemoryNeed capacity_;
  MemoryNeed free_;
  std::mutex mutex_;
  std::condition_variable released_;
};

}  // namespace cuinfer::harness
