// The multiprocessors' clock, read through NVML, which comes with the driver.
#pragma once

#include <string>

namespace cuinfer::perf {

class SmClock {
 public:
  // NVML does not number cards as CUDA does, so the card is named by its PCI bus id.
  explicit SmClock(const std::string& bus_id);

  int megahertz() const;  // zero without NVML

 private:
  void* card_ = nullptr;
  int (*read_)(void* card, int clock, unsigned* megahertz) = nullptr;
};

}  // namespace cuinfer::perf
