// One pool of threads for the whole program.
#pragma once

#include <cstdint>
#include <functional>

namespace cuinfer::harness {

// The cores that this process may use, within its affinity mask and its cgroup's quota.
int core_count();

// How many threads work on one parallel_for, the caller included. The default is core_count().
// Set it before the first parallel_for.
void set_thread_count(int count);
int thread_count();

// Calls body(0) to body(count - 1) in any order, and returns when all are done. The caller works
// too, so calls may nest and may come from many threads. Rethrows the first exception of a body.
void parallel_for(int64_t count, const std::function<void(int64_t index)>& body);

// The same over [0, count) in pieces of `chunk`, whose edges do not depend on the threads.
void parallel_chunks(int64_t count, int64_t chunk,
                     const std::function<void(int64_t begin, int64_t end)>& body);

}  // namespace cuinfer::harness
