// What the host machine has to offer, and memory for large tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace cuinfer::harness {

// Memory that was free for this process when it first asked, within its cgroup's limit.
int64_t host_memory_bytes();

// Unset bytes, aligned to 256. Large blocks are recycled, since on a virtual machine the page
// faults of a fresh block can cost more than all the work that is done on it.
std::shared_ptr<std::byte[]> allocate_host(int64_t bytes);

// The most that idle recycled blocks hold together.
inline int64_t recycled_bytes_limit() { return host_memory_bytes() / 8; }

// memcpy, memset and a comparison, on many threads.
void copy_bytes(std::span<std::byte> to, const std::byte* from);
void set_bytes(std::span<std::byte> to, std::byte value);
// The first offset at which the bytes differ, or -1.
int64_t first_difference(std::span<const std::byte> bytes, const std::byte* other);

}  // namespace cuinfer::harness
