// The hardware operations that portable kernels may use. emulator/primitives.h has the twin of
// each.
#pragma once

#include <cstdint>

#include "device/cuda/runtime.h"

namespace cuinfer {

// Grids and blocks have one dimension.
CUINFER_DEVICE int thread_index() { return threadIdx.x; }
CUINFER_DEVICE int block_index() { return blockIdx.x; }
CUINFER_DEVICE int block_count() { return gridDim.x; }

template <class T>
CUINFER_DEVICE T* shared_memory() {
  extern __shared__ __align__(128) unsigned char block_shared_memory[];
  return reinterpret_cast<T*>(block_shared_memory);
}

// Every thread of the block, or every lane of the warp, must reach these.
CUINFER_DEVICE void sync_block() { __syncthreads(); }
CUINFER_DEVICE void sync_warp() { __syncwarp(); }
CUINFER_DEVICE uint32_t ballot(bool vote) { return __ballot_sync(~0U, vote); }
template <class T>
CUINFER_DEVICE T shuffle(T value, int lane) {
  return __shfl_sync(~0U, value, lane);
}
template <class T>
CUINFER_DEVICE T shuffle_xor(T value, int mask) {
  return __shfl_xor_sync(~0U, value, mask);
}

// One access of 1 to 16 bytes, at an address that is a multiple of its size.
template <class T>
CUINFER_DEVICE T load(const void* address) {
  return *static_cast<const T*>(address);
}
template <class T>
CUINFER_DEVICE void store(void* address, const T& value) {
  *static_cast<T*>(address) = value;
}

CUINFER_DEVICE uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Starts to fill 16 bytes of shared memory from global memory, or with zeros. The instruction can
// also take part of a piece, but compute-sanitizer holds that to be a read of all of it.
CUINFER_DEVICE void copy_async(void* shared, const void* global, bool zeros = false) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)),
               "l"(global), "r"(zeros ? 0 : 16)
               : "memory");
}
CUINFER_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
// Waits for all of this thread's committed groups but the newest kPending.
template <int kPending>
CUINFER_DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

// Loads four matrices of 8 rows by 16 bytes. Lane 8m + r gives the address of row r of matrix m,
// and lane 4r + w receives word w of row r of each.
CUINFER_DEVICE void load_matrices(uint32_t (&out)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
               : "r"(shared_address(row))
               : "memory");
}

// The same for 16-bit elements, transposed: lane 4c + w receives element c of rows 2w and 2w + 1.
CUINFER_DEVICE void load_matrices_transposed(uint32_t (&out)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
               : "r"(shared_address(row))
               : "memory");
}

// sum += a * b, for 16 rows, 8 columns and a depth of 32 bytes. With g = lane / 4 and t = lane % 4:
//   a[0], a[2]: words t and t + 4 of row g; a[1], a[3]: the same of row g + 8
//   b0, b1: words t and t + 4 of column g
//   sum[0], sum[1]: row g, columns 2t and 2t + 1; sum[2], sum[3]: the same of row g + 8
#define CUINFER_DEFINE_MMA(Element, Sum, constraint, form)                                         \
  CUINFER_DEVICE void mma(Element, Sum(&sum)[4], const uint32_t(&a)[4], uint32_t b0,               \
                          uint32_t b1) {                                                           \
    asm volatile("mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
                 : constraint(sum[0]), constraint(sum[1]), constraint(sum[2]), constraint(sum[3])  \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));                  \
  }
CUINFER_DEFINE_MMA(int8_t, int32_t, "+r", "m16n8k32.row.col.s32.s8.s8.s32")
CUINFER_DEFINE_MMA(__half, float, "+f", "m16n8k16.row.col.f32.f16.f16.f32")
CUINFER_DEFINE_MMA(__nv_bfloat16, float, "+f", "m16n8k16.row.col.f32.bf16.bf16.f32")
#undef CUINFER_DEFINE_MMA

// sum = start + a * b, for int8, without the instructions that would set the sum first.
CUINFER_DEVICE void mma_from(int32_t start, int32_t (&sum)[4], const uint32_t (&a)[4], uint32_t b0,
                             uint32_t b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%10,%10,%10,%10};"
      : "=r"(sum[0]), "=r"(sum[1]), "=r"(sum[2]), "=r"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1), "r"(start));
}

CUINFER_DEVICE uint32_t bits_of(float value) { return __float_as_uint(value); }
CUINFER_DEVICE float float_of(uint32_t bits) { return __uint_as_float(bits); }
CUINFER_DEVICE int count_bits(uint32_t bits) { return __popc(bits); }
// Nibble n of `selector` says which of the 8 bytes of (low, high) becomes byte n.
CUINFER_DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
  return __byte_perm(low, high, selector);
}

CUINFER_DEVICE float add_rounding_down(float a, float b) { return __fadd_rd(a, b); }
// Within [0, 1]; NaN gives 0. It costs no instruction after a sum or a product.
CUINFER_DEVICE float saturate(float value) { return __saturatef(value); }
CUINFER_DEVICE float max_keeping_nan(float a, float b) {
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}
// Nearest-even and saturating; NaN gives 0.
CUINFER_DEVICE int32_t round_to_int(float value) { return __float2int_rn(value); }

// These give the bytes (a, b, byte 0 of upper, byte 1 of upper), saturating; NaN gives 0. On Hopper
// each is a single instruction.
CUINFER_DEVICE uint32_t pack_nearest_i8(float a, float b, uint32_t upper) {
  uint32_t result;
  asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %3;"
      : "=r"(result)
      : "r"(__float2int_rn(b)), "r"(__float2int_rn(a)), "r"(upper));
  return result;
}
CUINFER_DEVICE uint32_t pack_truncated_i8(float a, float b, uint32_t upper) {
  uint32_t result;
  asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %3;"
      : "=r"(result)
      : "r"(__float2int_rz(b)), "r"(__float2int_rz(a)), "r"(upper));
  return result;
}
CUINFER_DEVICE uint32_t pack_truncated_u8(float a, float b, uint32_t upper) {
  uint32_t result;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;"
      : "=r"(result)
      : "r"(__float2int_rz(b)), "r"(__float2int_rz(a)), "r"(upper));
  return result;
}

// One instruction each. tanh is good to 2^-11 and the others to about 2^-22; they flush subnormals.
#define CUINFER_DEFINE_APPROXIMATION(name, instruction)      \
  CUINFER_DEVICE float name(float value) {                   \
    float result;                                            \
    asm(instruction " %0, %1;" : "=f"(result) : "f"(value)); \
    return result;                                           \
  }
CUINFER_DEFINE_APPROXIMATION(fast_exp2, "ex2.approx.ftz.f32")
CUINFER_DEFINE_APPROXIMATION(fast_reciprocal, "rcp.approx.ftz.f32")
CUINFER_DEFINE_APPROXIMATION(fast_rsqrt, "rsqrt.approx.f32")
CUINFER_DEFINE_APPROXIMATION(fast_tanh, "tanh.approx.f32")
#undef CUINFER_DEFINE_APPROXIMATION

// Waits until the stream's previous kernel has finished, and lets the next one start loading.
CUINFER_DEVICE void follow_prior_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, Kernel::kBlocksPerMultiprocessor)
    kernel_entry(const __grid_constant__ Kernel kernel) {
  // A kernel with set-up that touches no global memory makes this call itself, after the set-up.
  if constexpr (!requires { Kernel::kFollowsPriorKernelItself; }) follow_prior_kernel();
  kernel();
}

template <class Kernel>
void launch_blocks(const Kernel& kernel, int blocks, int shared_bytes, cudaStream_t stream,
                   int cluster_blocks = 1) {
  static KernelState state;
  launch_on_gpu({.entry = reinterpret_cast<const void*>(kernel_entry<Kernel>),
                 .argument = &kernel,
                 .blocks = blocks,
                 .threads = Kernel::kThreads,
                 .shared_bytes = shared_bytes,
                 .cluster_blocks = cluster_blocks,
                 .state = &state},
                stream);
}

}  // namespace cuinfer
