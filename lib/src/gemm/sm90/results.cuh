// The two ways in which a warp of the Hopper product turns its sums into results. It has 16 rows at
// a time, and passes them through shared memory of its own, so it never waits for another warp.
#pragma once

#include "device/hopper.h"
#include "gemm/epilogue.h"
#include "gemm/sm90/tile_order.cuh"

namespace cuinfer {

constexpr int kWarpRows = 16;

// Int8 results without a beta term: bias, activation and quantiser in registers, then a TMA store.
template <int kColumns>
class Int8Results {
 public:
  static constexpr int kBoxColumns = 64;
  static constexpr int kBoxes = kColumns / kBoxColumns;
  static constexpr int kBoxBytes = kWarpRows * kBoxColumns;
  static constexpr int kStagingBytes = kBoxes * kBoxBytes;
  static constexpr int kHeldRegisters = 0;

  struct Arguments {
    CUtensorMap map;

    static Arguments of(const GemmProblem& problem) {
      const GemmEpilogue& c = problem.epilogue;
      return {tensor_map({c.c, problem.m, problem.n, problem.batches, c.j_stride, c.batch_stride},
                         kBoxColumns, kWarpRows)};
    }
    CUINFER_DEVICE void set_up() const { prefetch_map(map); }
    CUINFER_DEVICE void after_loads() const {}
  };

  CUINFER_DEVICE Int8Results(const GemmProblem& problem, const Arguments& arguments,
                             int8_t* staging)
      : problem_(problem),
        map_(arguments.map),
        factors_(problem.epilogue),
        gelu_(factors_.output_scale),
        staging_(staging) {}

  // Brings the tile's bias into L1 while the product runs. For int8 results it is always fp32.
  CUINFER_DEVICE void prepare(const Sm90Tile& tile, int /*first_j*/) const {
    const int i = tile.first_i + lane_index() * 8;
    if (bias() && lane_index() * 8 < kColumns && i < problem_.m) {
      asm volatile("prefetch.global.L1 [%0];" ::"l"(bias() + i));
    }
  }

  // Block b of the sums holds the rows from first_j + 64b on.
  template <int kBlocks>
  CUINFER_DEVICE void write(const uint32_t (&sums)[kBlocks][kColumns / 2], const Sm90Tile& tile,
                            int first_j) const {
    const Activation activation = problem_.epilogue.activation;
    if (activation == Activation::none && !bias()) {
      write_as<Path::plain>(sums, tile, first_j);
    } else if (activation == Activation::gelu) {
      write_as<Path::gelu>(sums, tile, first_j);
    } else {
      write_as<Path::other>(sums, tile, first_j);
    }
  }

  // Shared memory must outlive the stores that read it.
  CUINFER_DEVICE void close() const { cute::tma_store_wait<0>(); }

 private:
  // The two hot cases are straight-line code.
  enum class Path { plain, gelu, other };

  CUINFER_DEVICE const float* bias() const {
    return static_cast<const float*>(problem_.epilogue.bias);
  }
  static CUINFER_DEVICE float as_float(uint32_t sum) {
    return static_cast<float>(static_cast<int32_t>(sum));
  }

  // The 8 sums that a lane has of 16 columns, as pairs of bytes.
  template <Path kPath>
  CUINFER_DEVICE void finish_piece(uint32_t (&pairs)[4], const uint32_t* sums,
                                   const float* terms) const {
    float values[8];
#pragma unroll
    for (int e = 0; e < 8; ++e) {
      values[e] = kPath == Path::plain
                      ? factors_.alpha * as_float(sums[e])
                      : fmaf(factors_.alpha, as_float(sums[e]), terms[e / 4 * 2 + e % 2]);
    }
    if constexpr (kPath == Path::gelu) {
      transform(values, gelu_);
    } else if constexpr (kPath == Path::other) {
      activate<Precision::coarse>(problem_.epilogue.activation, values);
      transform(values, Quantizer{factors_.output_scale});
    } else {
      transform(values, [](float value) { return quantizer_level(value); });
    }
#pragma unroll
    for (int pair = 0; pair < 4; ++pair) {
      pairs[pair] = pack_nearest_i8(values[2 * pair], values[2 * pair + 1], 0);
    }
  }

  // The 64-byte swizzle puts 16-byte piece p of row r at piece p ^ (r / 2 % 4), which spreads a
  // warp's eight rows over all banks.
  static CUINFER_DEVICE void stage_piece(int8_t* box, int piece, const uint32_t (&pairs)[4]) {
    const int row = lane_index() / 4;
    int8_t* own = box + row * kBoxColumns + (piece ^ row / 2) * 16 + lane_index() % 4 * 2;
#pragma unroll
    for (int pair = 0; pair < 4; ++pair) {
      store(own + pair % 2 * 8 * kBoxColumns + pair / 2 * 8, static_cast<uint16_t>(pairs[pair]));
    }
  }

  // A lane's 16 bias terms of a box.
  CUINFER_DEVICE void read_bias(float (&terms)[16], int first_i) const {
    const int i = first_i + lane_index() % 4 * 2;
    const int columns_left = bias() ? problem_.m - i : 0;
    const float* first = bias() + i;
#pragma unroll
    for (int e = 0; e < 16; ++e) {
      terms[e] = e / 2 * 8 + e % 2 < columns_left ? first[e / 2 * 8 + e % 2] : 0.0F;
    }
  }

  // The staging area is a ring of kBoxes boxes, so a store has that long to read its box.
  template <Path kPath, int kBlocks>
  CUINFER_DEVICE void write_as(const uint32_t (&sums)[kBlocks][kColumns / 2], const Sm90Tile& tile,
                               int first_j) const {
    float terms[16] = {};
#pragma unroll
    for (int step = 0; step < kBoxes * kBlocks; ++step) {
      const int box = step / kBlocks;
      const int block = step % kBlocks;
      const int first_i = tile.first_i + box * kBoxColumns;
      int8_t* staged = staging_ + step % kBoxes * kBoxBytes;
      if (kPath != Path::plain && block == 0) read_bias(terms, first_i);
      cute::tma_store_wait<kBoxes - 1>();
      sync_warp();
#pragma unroll
      for (int piece = 0; piece < 4; ++piece) {
        uint32_t pairs[4];
        finish_piece<kPath>(pairs, sums[block] + box * 32 + piece * 8, terms + piece * 4);
        stage_piece(staged, piece, pairs);
      }
      cute::tma_store_fence();
      sync_warp();
      if (cute::elect_one_sync()) {
        cute::SM90_TMA_STORE_3D::copy(&map_, staged, first_i, first_j + block * 64, tile.batch);
      }
      cute::tma_store_arrive();
    }
  }

  const GemmProblem& problem_;
  const CUtensorMap& map_;
  GemmFactors factors_;
  GeluQuantizer gelu_;
  int8_t* staging_;
};

// Every other result: the sums go through the epilogue of the portable kernels.
template <int kColumns, class Register>
class AnyResults {
 public:
  using Sum = std::conditional_t<std::is_integral_v<Register>, int32_t, float>;
  static constexpr int kPitch = kColumns + 8;
  static constexpr int kStagingBytes = kWarpRows * kPitch * 4;
  static constexpr int kHeldRegisters = 0;

  struct Arguments {
    static Arguments of(const GemmProblem& /*problem*/) { return {}; }
    CUINFER_DEVICE void set_up() const {}
    CUINFER_DEVICE void after_loads() const {}
  };

  CUINFER_DEVICE AnyResults(const GemmProblem& problem, const Arguments& /*arguments*/,
                            int8_t* staging)
      : problem_(problem), staging_(reinterpret_cast<Sum*>(staging)) {}

  CUINFER_DEVICE void prepare(const Sm90Tile& /*tile*/, int /*first_j*/) const {}
  CUINFER_DEVICE void close() const {}

  CUINFER_DEVICE void write(const Register (&sums)[2][kColumns / 2], const Sm90Tile& tile,
                            int first_j) const {
    stage(sums[0]);
#pragma unroll 1
    for (int block = 0; block < 2; ++block) {
      if (block == 1) stage(sums[1]);
      finish_tile<kWarpRows, kColumns, kPitch, kWarpSize>(
          problem_, staging_, lane_index(), tile.batch, tile.first_i, first_j + 64 * block);
      sync_warp();
    }
  }

 private:
  CUINFER_DEVICE void stage(const Register (&sums)[kColumns / 2]) const {
#pragma unroll
    for (int pair = 0; pair < kColumns / 4; ++pair) {
      Packet<Register, 2>{{sums[2 * pair], sums[2 * pair + 1]}}.write(
          staging_,
          (pair % 2 * 8 + lane_index() / 4) * kPitch + pair / 2 * 8 + lane_index() % 4 * 2);
    }
    sync_warp();
  }

  const GemmProblem& problem_;
  Sum* staging_;
};

}  // namespace cuinfer
