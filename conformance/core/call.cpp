#include "conformance/core/call.h"

#include <utility>

#include "conformance/core/activity.h"
#include "conformance/core/errors.h"
#include "conformance/core/steering.h"

namespace cuinfer::harness {

std::unique_lock<std::mutex> take_turn(bool on_gpu) {
  static std::mutex turn;
  if (!on_gpu) return {};
  const Phase waiting(Doing::waiting);
  return std::unique_lock(turn);
}

Completion call_and_wait(Device& device, const Call& call) {
  const std::unique_lock turn = take_turn(device.is_gpu());
  if (const std::string earlier = device.synchronize(); !earlier.empty()) throw DeviceLost(earlier);
  const Phase calling(Doing::calling);
  const cuinferStatus_t status = call();
  const std::string fault = device.synchronize();
  return {status, fault.empty() ? "" : kGpuStopped + fault};
}

Call bind_with_stages(const Problem& problem, Device& device, std::span<void* const> pointers) {
  Call call = problem.bind(device, pointers);
  Call stages = problem.bind_stages(device, pointers);
  if (!stages) return call;
  return [call = std::move(call), stages = std::move(stages), &library = device.library()] {
    if (const cuinferStatus_t status = call(); status != CUINFER_STATUS_SUCCESS) return status;
    const Steering same(library, library.last_implementation(), /*reverse=*/false);
    return stages();
  };
}

}  // namespace cuinfer::harness
