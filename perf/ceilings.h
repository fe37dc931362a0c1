// What the card can do at best, measured in the run, and how near a case comes to it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "perf/job.h"

namespace cuinfer::perf {

// A large device-to-device copy, counting the bytes read and those written.
reports::Ceiling measure_copy(Bench& bench);

// The large product whose rate is the ceiling of this type. None for a type without tensor cores.
std::optional<harness::SuiteCase> ceiling_product(harness::Type type);

// The best of the library, if its output was right, and the peers. None if neither was timed.
std::optional<reports::Ceiling> product_ceiling(harness::Type type,
                                                const reports::CaseResult& product);

// Names the ceiling that limits a timed case, and sets its share.
void hold_against(reports::Timing& timing, harness::Type type,
                  std::span<const reports::Ceiling> ceilings);

// Why a cold timing cannot be true, or nothing. `peak` is the memory's, in bytes a second.
std::string impossibility(const reports::Timing& timing, double peak);

}  // namespace cuinfer::perf
