// What a placed chain holds. Shared by chain.cpp and chain_check.cpp alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "conformance/core/chain.h"

namespace cuinfer::harness {

// Steps run in order but are judged side by side, once their tensors on the host come to this much.
inline constexpr int64_t kChainEvidenceBytes = int64_t{256} << 20;

// Where a tensor of a step lies. A tensor that is absent has no buffer.
struct ChainSite {
  int buffer = -1;
  int64_t plane = 0;

  bool operator==(const ChainSite&) const = default;
};

struct PlacedStep {
  std::unique_ptr<Problem> problem;
  Plan plan;
  std::vector<ChainSite> sites;  // in the order of the plan
  Call call;
};

struct PlacedChain::State {
  Chain chain;  // with a buffer added for each workspace
  Device* device = nullptr;
  uint64_t seed = 0;
  int64_t guard_bytes = 0;  // directly before and after each buffer
  std::vector<DeviceMemory> memory;
  std::vector<std::byte*> addresses;  // of each buffer
  std::vector<PlacedStep> steps;

  std::byte* address(const ChainSite& site) const;
  void fill(const Buffer& buffer, std::span<std::byte> bytes) const;
};

// Throws std::logic_error if there is none of that name.
int buffer_index(const Chain& chain, std::string_view name);

}  // namespace cuinfer::harness
