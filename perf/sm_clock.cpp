#include "perf/sm_clock.h"

#include <dlfcn.h>

namespace cuinfer::perf {
namespace {

// nvml.h is not in every CUDA toolkit.
constexpr int kNvmlSuccess = 0;
constexpr int kNvmlClockSm = 1;

}  // namespace

SmClock::SmClock(const std::string& bus_id) {
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (nvml == nullptr) return;
  const auto start = reinterpret_cast<int (*)()>(dlsym(nvml, "nvmlInit_v2"));
  const auto find = reinterpret_cast<int (*)(const char*, void**)>(
      dlsym(nvml, "nvmlDeviceGetHandleByPciBusId_v2"));
  if (start == nullptr || find == nullptr) return;
  if (start() != kNvmlSuccess || find(bus_id.c_str(), &card_) != kNvmlSuccess) return;
  read_ = reinterpret_cast<decltype(read_)>(dlsym(nvml, "nvmlDeviceGetClockInfo"));
}

int SmClock::megahertz() const {
  unsigned value = 0;
  if (read_ == nullptr || read_(card_, kNvmlClockSm, &value) != kNvmlSuccess) return 0;
  return static_cast<int>(value);
}

}  // namespace cuinfer::perf
