// The emulator's barriers, boxes and wgmmas expose the faults that they are there for.
#include <array>
#include <numeric>
#include <vector>

#include "device/hopper.h"
#include "tests/probe.h"

namespace cuinfer {
namespace {

// Tiles of 64 lines of 64 halves.
struct HopperMemory {
  alignas(kSwizzleAlignment) std::array<uint16_t, 64 * 64> left;
  std::array<uint16_t, 64 * 64> right;
  TransferBarrier barrier;
};
constexpr int kTileBytes = sizeof(HopperMemory::left);

// `body` is given the block's memory, whose barrier takes one arrival.
template <int kThreads = kWarpSize, class Body>
std::string run_hopper(const Body& body, int shared_bytes = 20 * 1024) {
  const auto kernel = [&](int thread) {
    auto* bytes = shared_memory<std::byte>();
    auto& memory =
        *reinterpret_cast<HopperMemory*>(bytes + (0U - shared_address(bytes)) % kSwizzleAlignment);
    if (thread == 0) memory.barrier.init(1);
    sync_block();
    body(memory);
  };
  return complaint_of([&] {
    launch_on_hopper(Probe<kThreads, decltype(kernel)>{kernel}, 1, shared_bytes, nullptr);
  });
}

// Lines of 64 elements, of which the map has the first `width`.
CUtensorMap map_of(const std::vector<uint16_t>& data, int lines, int width = 64) {
  return tensor_map({data.data(), 2 * width, {{lines, 128}, {1, 16}, {1, 16}}}, 64);
}

TEST(EmulatedHopper, AWaitThatNothingEndsIsReported) {
  const auto wait_for = [](bool arrives, uint32_t parity) {
    return run_hopper<64>([=](HopperMemory& memory) {
      if (warp_index() == 0) memory.barrier.wait(parity);
      if (thread_index() == 40 && arrives) memory.barrier.arrive();
    });
  };
  EXPECT_FAULT(wait_for(false, 0), "thread 0: a warp waits for something that never happens");
  EXPECT_EQ(wait_for(true, 0), "");
  EXPECT_EQ(wait_for(false, 1), "");  // the phase before the first counts as over
}

TEST(EmulatedHopper, ANamedBarrierHoldsAWarpUntilAllHaveArrived) {
  std::vector<int> order;
  const auto hand_over = [&](bool waits, bool passes) {
    order.clear();
    return run_hopper<64>([&](HopperMemory&) {
      if (warp_index() == 0 && waits) wait_at_named_barrier(1, 64);
      if (lane_index() == 0) order.push_back(warp_index());
      if (warp_index() == 1 && passes) pass_named_barrier(1, 64);
    });
  };
  EXPECT_EQ(hand_over(true, true), "");
  EXPECT_EQ(order, (std::vector{1, 0}));
  EXPECT_FAULT(hand_over(true, false), "never happens");
  EXPECT_FAULT(hand_over(false, true), "a named barrier is left half full");
}

TEST(EmulatedHopper, ABoxLandsAtItsWaitSwizzledAndPaddedWithZeros) {
  std::vector<uint16_t> data(64 * 64);
  std::iota(data.begin(), data.end(), 0);
  const CUtensorMap map = map_of(data, 3, 16);
  std::vector<int> seen;
  const auto fetch = [&](int expected_bytes, bool waits) {
    return run_hopper([&](HopperMemory& memory) {
      if (is_chosen_lane()) {
        memory.left.fill(7);
        memory.barrier.arrive_and_expect_tx(expected_bytes);
        load_box(&memory.left, map, {}, memory.barrier);
        seen = {memory.left[1]};
      }
      if (waits) memory.barrier.wait(0);
      if (!is_chosen_lane()) return;
      for (const int place : {1, 64, 72, 16, 3 * 64 + 24}) seen.push_back(memory.left[place]);
    });
  };
  ASSERT_EQ(fetch(kTileBytes, true), "");
  EXPECT_EQ(seen, (std::vector{0xFFFF, 1, 72, 64, 0, 0}));
  EXPECT_FAULT(fetch(kTileBytes + 16, true), "never happens");
  EXPECT_FAULT(fetch(kTileBytes, false), "a box is never awaited");
}

TEST(EmulatedHopper, ALoadedBoxMustTouchItsTensor) {
  const std::vector<uint16_t> data(64 * 64);
  const CUtensorMap map = map_of(data, 3);
  const auto fetch_from = [&](int line) {
    return run_hopper([&](HopperMemory& memory) {
      if (is_chosen_lane()) {
        memory.barrier.arrive_and_expect_tx(kTileBytes);
        load_box(&memory.left, map, {.line = line}, memory.barrier);
      }
      memory.barrier.wait(0);
    });
  };
  EXPECT_EQ(fetch_from(2), "");
  EXPECT_FAULT(fetch_from(3), "wholly outside its tensor");
}

TEST(EmulatedHopper, ABoxIsReadAtTheWaitForItsStoreAndClipped) {
  std::vector<uint16_t> data(64 * 64);
  const CUtensorMap map = map_of(data, 3, 16);
  const auto body = [&](HopperMemory& memory) {
    if (!is_chosen_lane()) return;
    memory.left.fill(1);
    store_box(&memory.left, map, {});
    memory.left.fill(2);
    wait_for_stores();
  };
  ASSERT_EQ(run_hopper(body), "");
  for (int i = 0; i < 64 * 64; ++i) ASSERT_EQ(data[i], i / 64 < 3 && i % 64 < 16 ? 2 : 0) << i;
}

TEST(EmulatedHopper, AWgmmaReadsAndWritesAtItsWait) {
  constexpr uint16_t kOne = 0x3C00;
  constexpr uint16_t kTwo = 0x4000;
  std::vector<float> seen;
  const auto multiply = [&](bool begins, bool waits, int offset = 0) {
    return run_hopper([&](HopperMemory& memory) {
      float sums[8][4] = {{5}};
      memory.left.fill(kOne);
      memory.right.fill(kOne);
      if (begins) begin_wgmmas();
      start_wgmma<Type::f16>(sums, tile_descriptor(&memory.left),
                             tile_descriptor(&memory.right) + offset / 16, true);
      commit_wgmmas();
      wait_for_wgmmas<1>();
      const float early = sums[0][0];
      memory.right.fill(kTwo);
      if (waits) wait_for_wgmmas<0>();
      seen = {early, sums[0][0], sums[7][3]};
    });
  };
  ASSERT_EQ(multiply(true, true), "");
  EXPECT_EQ(seen, (std::vector<float>{5, 37, 32}));
  EXPECT_FAULT(multiply(true, false), "a wgmma is never awaited");
  EXPECT_FAULT(multiply(false, true), "a wgmma starts outside a group");
  EXPECT_FAULT(multiply(true, true, kTileBytes), "a tile leaves shared memory");
}

TEST(EmulatedHopper, WhatTheDriverWouldRefuseIsRefused) {
  const auto nothing = [](HopperMemory&) {};
  EXPECT_EQ(run_hopper(nothing, 227 * 1024), "");
  EXPECT_FAULT(run_hopper(nothing, 227 * 1024 + 1), "232449 bytes of shared memory");
  const std::vector<uint16_t> data(64);
  for (const int64_t stride : {int64_t{0}, int64_t{24}, int64_t{1} << 40}) {
    const ByteTensor tensor = {data.data(), 128, {{2, stride}, {1, 16}, {1, 16}}};
    EXPECT_FAULT(complaint_of([&] { tensor_map(tensor, 64); }), "a tensor map is out of limits");
  }
}

}  // namespace
}  // namespace cuinfer
