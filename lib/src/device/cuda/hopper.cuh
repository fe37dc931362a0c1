// Hopper's warpgroup products, TMA and barriers, over the instruction wrappers of CUTLASS.
// emulator/hopper.h has the twin of those that attention uses.
#pragma once

#include <utility>

#include <cutlass/arch/barrier.h>
#include <cutlass/arch/reg_reconfig.h>
#include <cute/arch/cluster_sm90.hpp>
#include <cute/arch/copy_sm90_tma.hpp>
#include <cute/arch/mma_sm90_desc.hpp>
#include <cute/arch/mma_sm90_gmma.hpp>

#include "device/cuda/tensor_map.h"
#include "device/kernel.h"

namespace cuinfer {

using Barrier = cutlass::arch::ClusterBarrier;
using TransferBarrier = cutlass::arch::ClusterTransactionBarrier;

constexpr auto kNormalEviction = static_cast<uint64_t>(cute::TMA::CacheHintSm90::EVICT_NORMAL);

// True in one lane of the warp, and the same one each time.
CUINFER_DEVICE bool is_chosen_lane() { return cute::elect_one_sync(); }

// Between the init() of barriers and the sync_block() after which they may be used.
CUINFER_DEVICE void publish_barriers() { cutlass::arch::fence_barrier_init(); }

// Barriers 0 to 7 for a part of the block. `threads` counts those that wait and those that do not.
CUINFER_DEVICE void wait_at_named_barrier(int name, int threads) {
  cutlass::arch::NamedBarrier::sync(threads, name);
}
CUINFER_DEVICE void pass_named_barrier(int name, int threads) {
  cutlass::arch::NamedBarrier::arrive(threads, name);
}

// For a whole warpgroup: the registers that each of its threads has from here on.
template <int kCount>
CUINFER_DEVICE void shrink_registers() {
  cutlass::arch::warpgroup_reg_dealloc<kCount>();
}
template <int kCount>
CUINFER_DEVICE void grow_registers() {
  cutlass::arch::warpgroup_reg_alloc<kCount>();
}

CUINFER_DEVICE void prefetch_map(const CUtensorMap& map) { cute::prefetch_tma_descriptor(&map); }

// A hint to bring whole, aligned pieces of 16 bytes into L2.
CUINFER_DEVICE void prefetch_bytes(const void* first, int bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(bytes) : "memory");
}

// Starts to fetch a box of a ByteTensor. Its bytes count towards the barrier as they land.
CUINFER_DEVICE void load_box(void* shared, const CUtensorMap& map, BoxCorner corner,
                             TransferBarrier& barrier) {
  cute::SM90_TMA_LOAD_4D::copy(&map, reinterpret_cast<uint64_t*>(&barrier), kNormalEviction, shared,
                               corner.byte, corner.line, corner.plane, corner.batch);
}

// Each thread that wrote a box calls publish_box(), and they meet. Then one stores it, and waits
// for its stores before the box is written again or the block ends.
CUINFER_DEVICE void publish_box() { cute::tma_store_fence(); }
CUINFER_DEVICE void store_box(const void* shared, const CUtensorMap& map, BoxCorner corner) {
  cute::SM90_TMA_STORE_4D::copy(&map, shared, corner.byte, corner.line, corner.plane, corner.batch);
  cute::tma_store_arrive();
}
CUINFER_DEVICE void wait_for_stores() { cute::tma_store_wait<0>(); }

// A group of wgmmas lies between the first two. The third waits for all groups but the newest.
CUINFER_DEVICE void begin_wgmmas() { cute::warpgroup_arrive(); }
CUINFER_DEVICE void commit_wgmmas() { cute::warpgroup_commit_batch(); }
template <int kPending>
CUINFER_DEVICE void wait_for_wgmmas() {
  cute::warpgroup_wait<kPending>();
}

template <Type kOperands, int kColumns>
struct Wgmma;
template <>
struct Wgmma<Type::i8, 64> : cute::SM90::GMMA::MMA_64x64x32_S32S8S8_SS_TN {};
template <>
struct Wgmma<Type::i8, 128> : cute::SM90::GMMA::MMA_64x128x32_S32S8S8_SS_TN {};
template <>
struct Wgmma<Type::i8, 192> : cute::SM90::GMMA::MMA_64x192x32_S32S8S8_SS_TN {};
template <>
struct Wgmma<Type::i8, 256> : cute::SM90::GMMA::MMA_64x256x32_S32S8S8_SS_TN {};

// The left operand is in registers, and the right one is transposed.
template <Type kOperands, int kColumns>
struct RegisterWgmma;

constexpr auto kMajorK = cute::SM90::GMMA::Major::K;
constexpr auto kMajorN = cute::SM90::GMMA::Major::MN;
#define CUINFER_DEFINE_WGMMA(Name, columns, source, major)                             \
  template <>                                                                          \
  struct Name<Type::f16, columns>                                                      \
      : cute::SM90::GMMA::MMA_64x##columns##x16_F32F16F16_##source<kMajorK, major> {}; \
  template <>                                                                          \
  struct Name<Type::bf16, columns>                                                     \
      : cute::SM90::GMMA::MMA_64x##columns##x16_F32BF16BF16_##source<kMajorK, major> {};
CUINFER_DEFINE_WGMMA(Wgmma, 64, SS, kMajorK)
CUINFER_DEFINE_WGMMA(Wgmma, 96, SS, kMajorK)
CUINFER_DEFINE_WGMMA(Wgmma, 128, SS, kMajorK)
CUINFER_DEFINE_WGMMA(Wgmma, 256, SS, kMajorK)
CUINFER_DEFINE_WGMMA(RegisterWgmma, 64, RS, kMajorN)
CUINFER_DEFINE_WGMMA(RegisterWgmma, 128, RS, kMajorN)
CUINFER_DEFINE_WGMMA(RegisterWgmma, 192, RS, kMajorN)
CUINFER_DEFINE_WGMMA(RegisterWgmma, 256, RS, kMajorN)
#undef CUINFER_DEFINE_WGMMA

// The register type of a sum.
template <Type kOperands>
using WgmmaSum = std::conditional_t<kOperands == Type::i8, uint32_t, float>;

// Keeps the compiler from moving a use of the sums across this point, while a wgmma may write them.
template <class Sum, int kBlocks, int kSums>
CUINFER_DEVICE void pin_sums(Sum (&sums)[kBlocks][kSums]) {
#pragma unroll
  for (int block = 0; block < kBlocks; ++block) {
#pragma unroll
    for (int i = 0; i < kSums; ++i) cute::warpgroup_fence_operand(sums[block][i]);
  }
}

// Starts sums (+)= rows * columns for 64 rows and a depth of 32 bytes. Warp w holds rows 16w to
// 16w + 15, and sums[4c] to sums[4c + 3] are columns 8c to 8c + 7 in the layout of mma().
template <Type kOperands, int kSums>
CUINFER_DEVICE void start_wgmma(WgmmaSum<kOperands> (&sums)[kSums], uint64_t rows, uint64_t columns,
                                bool accumulate) {
  using cute::SM90::GMMA::ScaleOut;
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    Wgmma<kOperands, 2 * kSums>::fma(rows, columns, sums[kIndex]...,
                                     accumulate ? ScaleOut::One : ScaleOut::Zero);
  }(std::make_integer_sequence<int, kSums>{});
}

// The same for sums in tiles of 8 columns.
template <Type kOperands, int kTiles>
CUINFER_DEVICE void start_wgmma(float (&sums)[kTiles][4], uint64_t rows, uint64_t columns,
                                bool accumulate) {
  using cute::SM90::GMMA::ScaleOut;
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    Wgmma<kOperands, 8 * kTiles>::fma(rows, columns, sums[kIndex / 4][kIndex % 4]...,
                                      accumulate ? ScaleOut::One : ScaleOut::Zero);
  }(std::make_integer_sequence<int, 4 * kTiles>{});
}

// The same with each warp's rows as the `a` of mma(), and `columns` transposed. The registers of
// `rows` are in use until the wait.
template <Type kOperands, int kTiles>
CUINFER_DEVICE void start_wgmma(float (&sums)[kTiles][4], const uint32_t (&rows)[4],
                                uint64_t columns, bool accumulate) {
  using cute::SM90::GMMA::ScaleOut;
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    RegisterWgmma<kOperands, 8 * kTiles>::fma(rows[0], rows[1], rows[2], rows[3], columns,
                                              sums[kIndex / 4][kIndex % 4]...,
                                              accumulate ? ScaleOut::One : ScaleOut::Zero);
  }(std::make_integer_sequence<int, 4 * kTiles>{});
}

template <class Kernel>
void launch_on_hopper(const Kernel& kernel, int blocks, int shared_bytes, cudaStream_t stream) {
  launch_blocks(kernel, blocks, shared_bytes, stream);
}

}  // namespace cuinfer
