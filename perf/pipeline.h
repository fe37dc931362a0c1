// Takes jobs through their stages. The main thread times one while others fill the next jobs'
// inputs and judge the last ones' outputs.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "perf/job.h"

namespace cuinfer::perf {

struct PipelineLimits {
  // Jobs that may hold host data at a time. With one, all stages run on the calling thread, so that
  // nothing disturbs a timing on the host.
  int jobs = 1;
  int64_t host_bytes = 0;  // what they may hold together; a single job may hold more
};

// Calls `report` on the calling thread for each job, in order, and frees it. A lost device or a
// fault of the machine stops the run, with a note on the bench. Returns how many jobs were not run.
int64_t run_jobs(std::vector<std::unique_ptr<Job>> jobs, Bench& bench, const PipelineLimits& limits,
                 const std::function<void(Job&)>& report);

}  // namespace cuinfer::perf
