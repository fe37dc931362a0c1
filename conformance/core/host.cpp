#include "conformance/core/host.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <new>

#include "conformance/core/open_backend.h"
#include "conformance/core/parallel.h"
#include "conformance/core/text.h"

namespace cuinfer::harness {
namespace {

constexpr int64_t kHugePage = 2 << 20;
constexpr int64_t kBytesPerTask = 1 << 20;

// The rest of the first line that starts with `key`, without separators and quotes.
std::string field_of(const char* path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return join(split(line.substr(key.size()), " \t:=\""), " ");
  }
  return {};
}

// Zero for a missing file, and for the "max" of a cgroup without a limit.
int64_t number_of(const char* path, std::string_view key = "") {
  return std::strtoll(field_of(path, key).c_str(), nullptr, 10);
}

class BlockRecycler {
 public:
  // Takes a block of at least `bytes`, and sets `bytes` to its size.
  std::byte* take(int64_t& bytes) {
    {
      const std::lock_guard lock(mutex_);
      const auto found = idle_.lower_bound(bytes);
      if (found != idle_.end() && found->first <= 2 * bytes) {
        bytes = found->first;
        idle_bytes_ -= bytes;
        return idle_.extract(found).mapped();
      }
    }
    bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
    void* block = std::aligned_alloc(kHugePage, bytes);
    if (block == nullptr) throw std::bad_alloc();
    madvise(block, bytes, MADV_HUGEPAGE);
    return static_cast<std::byte*>(block);
  }

  void give_back(std::byte* block, int64_t bytes) {
    const std::lock_guard lock(mutex_);
    idle_.emplace(bytes, block);
    idle_bytes_ += bytes;
    while (idle_bytes_ > recycled_bytes_limit()) {
      const auto largest = idle_.extract(std::prev(idle_.end()));
      idle_bytes_ -= largest.key();
      std::free(largest.mapped());
    }
  }

 private:
  std::mutex mutex_;
  std::multimap<int64_t, std::byte*> idle_;  // by size
  int64_t idle_bytes_ = 0;
};

}  // namespace

int core_count() {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    quota = number_of("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
    period = number_of("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  }
  if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

int64_t host_memory_bytes() {
  static const int64_t bytes = [] {
    int64_t least = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    for (const int64_t limit :
         {number_of("/proc/meminfo", "MemAvailable") * 1024, number_of("/sys/fs/cgroup/memory.max"),
          number_of("/sys/fs/cgroup/memory/memory.limit_in_bytes")}) {
      if (limit > 0) least = std::min(least, limit);
    }
    return least;
  }();
  return bytes;
}

reports::Machine describe_host() {
  utsname kernel{};
  uname(&kernel);
  reports::Machine machine;
  machine.cpu = field_of("/proc/cpuinfo", "model name");
  if (machine.cpu.empty() || machine.cpu == "unknown") machine.cpu = kernel.machine;
  machine.cpu_threads = core_count();
  machine.system = field_of("/etc/os-release", "PRETTY_NAME");
  if (!machine.system.empty()) machine.system += ", ";
  machine.system += std::string(kernel.sysname) + " " + kernel.release;
  return machine;
}

std::shared_ptr<std::byte[]> allocate_host(int64_t bytes) {
  if (bytes < kHugePage / 2) {
    static constexpr std::align_val_t kAlignment{256};
    return {static_cast<std::byte*>(::operator new(bytes, kAlignment)),
            [](std::byte* block) { ::operator delete(block, kAlignment); }};
  }
  static auto* const recycler = new BlockRecycler;  // never destroyed: any tensor may outlive it
  std::byte* const block = recycler->take(bytes);
  return {block, [bytes](std::byte* used) { recycler->give_back(used, bytes); }};
}

void copy_bytes(std::span<std::byte> to, const std::byte* from) {
  parallel_chunks(std::ssize(to), kBytesPerTask, [&](int64_t begin, int64_t end) {
    std::memcpy(to.data() + begin, from + begin, end - begin);
  });
}

void set_bytes(std::span<std::byte> to, std::byte value) {
  parallel_chunks(std::ssize(to), kBytesPerTask, [&](int64_t begin, int64_t end) {
    std::memset(to.data() + begin, std::to_integer<int>(value), end - begin);
  });
}

int64_t first_difference(std::span<const std::byte> bytes, const std::byte* other) {
  std::mutex mutex;
  int64_t first = -1;
  parallel_chunks(std::ssize(bytes), kBytesPerTask, [&](int64_t begin, int64_t end) {
    if (std::memcmp(bytes.data() + begin, other + begin, end - begin) == 0) return;
    while (bytes[begin] == other[begin]) ++begin;
    const std::lock_guard lock(mutex);
    if (first < 0 || begin < first) first = begin;
  });
  return first;
}

}  // namespace cuinfer::harness
