// From a warp's sums of a product to the encoder's next tensor, for the portable kernel and
// Hopper's.
#pragma once

#include "device/whole_store.h"
#include "encoder/product.h"
#include "encoder/state.h"

namespace cuinfer {

// The warp has kGroups groups side by side in each of kBlocks blocks, which are 64 rows apart. A
// lane has two rows of each block. A step is one run of all its rows.
template <ProductKind kKind, int kBlocks, int kGroups>
class WarpResults {
  static constexpr bool kIsState = kKind == ProductKind::state;
  static constexpr int kRows = 2 * kBlocks;
  static constexpr int kSteps = 2 * kGroups;
  static constexpr int kTerms = term_count(kKind);
  static constexpr int kSums = kGroups * kGroupColumns / 2;  // of a lane, in a block
  static_assert(!kIsState || kBlocks * kSums <= 128, "the residuals need registers too");
  static constexpr int kHeldParts = kBlocks * kSums <= 128 ? 16 : 12;

 public:
  static constexpr int kStagingBytes = kGroups * kGroupColumns * kTerms * 4;
  static constexpr int kHeldRegisters = kIsState ? kSteps * kRows * 4 : 2 * kHeldParts;

  // `staging` is shared memory of the warp's own.
  CUINFER_DEVICE WarpResults(const ProductResults& results, int8_t* staging)
      : results_(results), terms_(reinterpret_cast<float*>(staging)) {}

  // Starts the loads that do not depend on the sums, and waits for none: they queue behind the
  // stores of the tile before.
  CUINFER_DEVICE void prepare(int first_row, int first_column) {
    sync_warp();  // all lanes have read the terms of the tile before
#pragma unroll
    for (int first = 0; first < kStagingBytes / 4; first += 4 * kWarpSize) {
      const int own = first + 4 * lane_index();
      if (first + 4 * kWarpSize <= kStagingBytes / 4 || own < kStagingBytes / 4) {
        copy_async(terms_ + own, results_.terms + first_column * kTerms + own);
      }
    }
    commit_copies();
    if constexpr (kIsState) {
      own_normalizer_ = load<Normalizer>(normalizer_place(first_row));
      const Place place = place_of(first_row, first_column);
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
#pragma unroll
        for (int row = 0; row < kRows; ++row) {
          residuals_[step][row] = Halves::read(halves_at(place, step, row), 0);
        }
      }
    } else {
      own_parts_.load(results_.state, own_row(first_row));
    }
  }

  template <class Sum>
  CUINFER_DEVICE void write(const Sum (&sums)[kBlocks][kSums], int first_row, int first_column) {
    const Place place = place_of(first_row, first_column);
    if constexpr (!kIsState) {
      own_normalizer_ = Normalizer::of(own_parts_.moments(results_.state));
      if (first_column == 0 && lane_index() < kBlocks * kGroupRows) {
        store(normalizer_place(first_row), own_normalizer_);
      }
    }
    Normalizer normalizers[kRows];
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const int owner = 8 * row + lane_index() / 4;
      normalizers[row] = {shuffle(own_normalizer_.factor, owner),
                          kIsState ? shuffle(own_normalizer_.shift, owner) : 0};
    }
    wait_for_copies<0>();
    sync_warp();

#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      Group finished = {};
#pragma unroll
      for (int run = 0; run < 2; ++run) {
        const int step = 2 * group + run;
        finish_step(finished, sums, normalizers, step);
        if constexpr (kKind != ProductKind::features) write_halves(finished, place, step);
      }
      if constexpr (kKind != ProductKind::qkv) write_codes(finished, place, group);
      if constexpr (kIsState) write_parts(finished, place, group);
    }
  }

 private:
  using Halves = Packet<__half, kRunColumns>;

  // A lane's first elements in the tensors that its kind writes.
  struct Place {
    __half* halves;
    int8_t* codes;
    float* parts;
  };

  struct Group {
    Halves halves[kRows];  // of the current run
    Packet<int8_t, 2 * kRunColumns> codes[kRows];
    float sums[kRows];
    float squares[kRows];
  };

  // Each lane finds the Normalizer of one of the warp's rows.
  static CUINFER_DEVICE int own_row(int first_row) {
    return first_row + lane_index() / kGroupRows % kBlocks * 64 + lane_index() % kGroupRows;
  }
  CUINFER_DEVICE float* normalizer_place(int first_row) const {
    return results_.state.normalizers + 2 * own_row(first_row);
  }

  static CUINFER_DEVICE int row_distance(int row) { return row / 2 * 64 + row % 2 * 8; }

  CUINFER_DEVICE Place place_of(int first_row, int first_column) const {
    const int lane = lane_index();
    const int64_t own = int64_t{first_row + lane / 4} * results_.pitch + first_column;
    if constexpr (kKind == ProductKind::qkv) {
      return {static_cast<__half*>(results_.output) + own + lane % 4 * kRunColumns};
    } else if constexpr (kKind == ProductKind::features) {
      return {nullptr, static_cast<int8_t*>(results_.output) + own + lane % 4 * 2 * kRunColumns};
    } else {
      const EncoderState& state = results_.state;
      const int64_t group = state.group_index(first_row, first_column / kGroupColumns);
      return {static_cast<__half*>(state.sums) + group * kGroupRows * kGroupColumns +
                  lane * kRunColumns,
              state.codes + own + lane % 4 * 2 * kRunColumns,
              state.parts + group * kGroupRows * 2 + (lane / 4 + lane / 2 % 2 * 8) * 2 + lane % 2};
    }
  }

  CUINFER_DEVICE __half* halves_at(const Place& place, int step, int row) const {
    if constexpr (kIsState) {
      return place.halves + row / 2 * 64 * results_.pitch +
             (2 * step + row % 2) * kWarpSize * kRunColumns;
    } else {
      return place.halves + row_distance(row) * results_.pitch + step * 32;
    }
  }

  // Four columns at a time, which is what one load gives of each term.
  template <class Sum>
  CUINFER_DEVICE void finish_step(Group& finished, const Sum (&sums)[kBlocks][kSums],
                                  const Normalizer (&normalizers)[kRows], int step) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      Packet<float, 4> terms[kTerms];
#pragma unroll
      for (int term = 0; term < kTerms; ++term) {
        terms[term] = Packet<float, 4>::read(
            terms_, ((2 * step + half) * kTerms + term) * 16 + lane_index() % 4 * 4);
      }
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        float values[4];
        float levels[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const auto sum = static_cast<float>(static_cast<int32_t>(
              sums[row / 2][16 * step + 8 * half + i / 2 * 4 + row % 2 * 2 + i % 2]));
          if constexpr (kIsState) {
            const float residual = normalizers[row](residuals_[step][row][4 * half + i]);
            values[i] = fmaf(sum, terms[kScaleTerm][i],
                             fmaf(residual, terms[kResidualTerm][i], terms[kBiasTerm][i]));
            levels[i] = values[i] * terms[kCodeTerm][i];
            finished.sums[row] += values[i];
            finished.squares[row] = fmaf(values[i], values[i], finished.squares[row]);
          } else {
            values[i] =
                fmaf(sum * normalizers[row].factor, terms[kScaleTerm][i], terms[kBiasTerm][i]);
          }
          if constexpr (kKind == ProductKind::features) {
            const float half_scale = terms[kCodeTerm][i];
            levels[i] =
                fmaf(values[i], fmaf(half_scale, fast_tanh(gelu_argument(values[i])), half_scale),
                     results_.feature_zero);
          }
        }
        if constexpr (kKind != ProductKind::features) {
          const auto four = rounded<__half>(values);
          finished.halves[row].units[2 * half] = four.units[0];
          finished.halves[row].units[2 * half + 1] = four.units[1];
        }
        if constexpr (kKind != ProductKind::qkv) {
          finished.codes[row].units[step % 2 * 2 + half] = nearest_codes(levels).units[0];
        }
      }
    }
  }

  CUINFER_DEVICE void write_halves(const Group& finished, const Place& place, int step) const {
#pragma unroll
    for (int row = 0; row < kRows; ++row)
      write_whole(finished.halves[row], halves_at(place, step, row), 0);
  }

  CUINFER_DEVICE void write_codes(const Group& finished, const Place& place, int group) const {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      write_whole(finished.codes[row], place.codes + row_distance(row) * results_.pitch,
                  group * kGroupColumns);
    }
  }

  // Four lanes each have a share of four totals, and each ends with one whole.
  CUINFER_DEVICE void write_parts(const Group& finished, const Place& place, int group) const {
    const auto merge = [](float even, float odd, int mask) {
      const bool is_odd = (lane_index() & mask) != 0;
      return (is_odd ? odd : even) + shuffle_xor(is_odd ? even : odd, mask);
    };
#pragma unroll
    for (int row = 0; row < kRows; row += 2) {
      const float upper = merge(finished.sums[row], finished.squares[row], 1);
      const float lower = merge(finished.sums[row + 1], finished.squares[row + 1], 1);
      // The parts of a block take two floats for each column.
      place.parts[row * results_.pitch + group * kGroupRows * 2] = merge(upper, lower, 2);
    }
  }

  const ProductResults& results_;
  float* terms_;
  RowParts<kHeldParts> own_parts_;
  Normalizer own_normalizer_;
  Halves residuals_[kIsState ? kSteps : 1][kRows];
};

}  // namespace cuinfer
