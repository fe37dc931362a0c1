// One case, from its arguments to its state.
#pragma once

#include <cstdint>
#include <string>

#include "conformance/core/budget.h"
#include "conformance/core/op.h"
#include "reports/results.h"

namespace cuinfer::harness {

// What cases may use of this machine, leaving room for the library and the reference.
MemoryNeed usable_memory(Device& device);

// Fills in what `result` says of the case itself, but not counts_as_failure. `implementation` is
// that of --impl. Throws DeviceLost and MachineError.
void run_case(const Case& test, uint64_t run_seed, const std::string& implementation,
              Device& device, MemoryBudget& budget, reports::CaseResult& result);

}  // namespace cuinfer::harness
