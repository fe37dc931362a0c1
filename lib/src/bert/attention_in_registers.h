// Attention for 16 queries whose logits all stay in registers, where each is turned in place into
// its weight and then its probability. That takes one exponential and about ten instructions a
// logit.
#pragma once

#include "bert/attention_team.h"

namespace cuinfer {

// Each of a team's kSize warps holds up to kMost chunks. There is straight-line code for each even
// number, so masked keys save time.
template <int kHeadWidth, int kSize, int kMost>
class LogitsInRegisters {
 public:
  static constexpr int kWidth = kHeadWidth;
  static constexpr int kTeamSize = kSize;
  static constexpr int kMostKeys = kTeamSize * kMost * kChunkKeys;
  static constexpr int kWarpsPerMultiprocessor = kMost <= 4 ? 16 : kMost <= 6 ? 12 : 8;
  static constexpr int kGroup = 2;
  using Head = AttentionHead<kWidth, kTeamSize * kGroup>;
  using Team = AttentionTeam<kTeamSize, kWidth>;

  // From a scale of 256 up, every dot product but 0 saturates.
  explicit LogitsInRegisters(const AttentionProblem& problem)
      : dot_factor_(std::ldexp(least(problem.logit_scale, 256.0F), 149 - kShrink)),
        dot_term_(-dot_factor_ * 0x1p-127F),
        exponent_step_(exponent_step_of(problem)),
        probability_scale_(problem.probability_scale) {}

  static CUINFER_HOST_DEVICE constexpr int warp_bytes(int /*chunks*/) { return Team::kWarpBytes; }

  template <int kChunks = kMost>
  CUINFER_DEVICE void attend(typename Head::Results& results, const Head& head,
                             const typename Head::Queries& queries, int8_t* memory) const {
    if constexpr (kChunks > kGroup) {
      if (head.chunks() < kTeamSize * kChunks) {
        return attend<kChunks - kGroup>(results, head, queries, memory);
      }
    }
    const Team team(memory);
    int32_t dots[kChunks][4][4];
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      head.multiply_keys(dots[chunk], queries, in_head(chunk), kDotOffset);
    }
    clear_spare_slots(dots, head);
    int32_t largest[4] = {};
    each_logit<0, kChunks>([&](int chunk, int word, int byte) {
      largest[word] = greatest(largest[word], dots[chunk][word][byte]);
    });
    int32_t row_largest[2] = {greatest(largest[0], largest[2]), greatest(largest[1], largest[3])};
    team.share_largest(row_largest);
    const Row rows[2] = {row_below(row_largest[0]), row_below(row_largest[1])};

    float weights[kChunks][4][4];
    const auto weigh = [&](int chunk, int word, int byte) {
      weights[chunk][word][byte] = weight(dots[chunk][word][byte], rows[word % 2]);
    };
    float sums[4] = {};
    each_logit<0, kGroup>(weigh);
    clear_spare_slots(weights, head);
    each_logit<kGroup, kChunks>(weigh);
    each_logit<0, kChunks>(
        [&](int chunk, int word, int byte) { sums[word] += weights[chunk][word][byte]; });
    float row_sums[2] = {sums[0] + sums[2], sums[1] + sums[3]};
    team.share_sums(row_sums);
    const float scale[2] = {probability_scale_ * fast_reciprocal(row_sums[0]),
                            probability_scale_ * fast_reciprocal(row_sums[1])};

#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      uint32_t probabilities[4];
#pragma unroll
      for (int word = 0; word < 4; ++word) {
        probabilities[word] = pack_probabilities(weights[chunk][word], scale[word % 2]);
      }
      head.multiply_values(results, probabilities, in_head(chunk));
    }
  }

 private:
  // A dot product n is within +-2^21. Started from 2^22, its bits are the subnormal float
  // 2^-127 + n * 2^-149, from which one FMA makes the rounded n * logit_scale, shrunk by 2^kShrink.
  static constexpr int32_t kDotOffset = 1 << 22;
  static constexpr int kShrink = 40;
  static_assert(kWidth <= 128);
  // Just below this, floats are 1 apart, so an addition that rounds down is a floor.
  static constexpr float kWhole = -0x1p23F;

  // What turns the logits of a row into exponents, given the largest.
  struct Row {
    float shift;          // kWhole - max Z
    float inverse_range;  // 1 / (max Z + 127)
    float exponent;       // that of Z = -127
  };

  static CUINFER_DEVICE int in_head(int chunk) { return chunk * kTeamSize + Team::member(); }

  template <int kFirstChunk, int kEndChunk, class Visit>
  static CUINFER_DEVICE void each_logit(Visit visit) {
#pragma unroll
    for (int index = kFirstChunk * 16; index < kEndChunk * 16; ++index) {
      visit(index / 16, index / 4 % 4, index % 4);
    }
  }

  template <class T, int kChunks>
  static CUINFER_DEVICE void clear_spare_slots(T (&values)[kChunks][4][4], const Head& head) {
    if (head.spare_slots() == 0) return;
    const int spare_from_own = head.spare_slots() - in_head(0) * kChunkKeys - key_slot(0, 0);
    each_logit<0, kGroup>([&](int chunk, int word, int byte) {
      const int distance = chunk * kTeamSize * kChunkKeys + key_slot(word, byte) - key_slot(0, 0);
      if (distance < spare_from_own) values[chunk][word][byte] = 0;
    });
  }

  // n * logit_scale + 0.5, rounded after each step.
  CUINFER_DEVICE float level(int32_t dot) const {
    constexpr auto kGrow = static_cast<float>(int64_t{1} << kShrink);
    return fmaf(fmaf(float_of(dot), dot_factor_, dot_term_), kGrow, 0.5F);
  }

  CUINFER_DEVICE Row row_below(int32_t largest) const {
    const float top = fminf(fmaxf(floorf(level(largest)), -127.0F), 127.0F);
    const float range = top + 127;
    const float inverse_range = fast_reciprocal(fmaxf(range, 1.0F));
    const float shortfall = fmaf(-inverse_range, range, 1.0F) * range;  // the reciprocal's error
    return {kWhole - top, inverse_range, fmaf(-exponent_step_, range, -exponent_step_ * shortfall)};
  }

  // exp(z - max z). Saturating the distance from the largest logit clamps Z at both ends.
  CUINFER_DEVICE float weight(int32_t dot, const Row& row) const {
    const float shifted = add_rounding_down(level(dot), row.shift);
    const float distance = saturate(fmaf(shifted, -row.inverse_range, kWhole * row.inverse_range));
    return fast_exp2(distance * row.exponent);
  }

  float dot_factor_;
  float dot_term_;
  float exponent_step_;
  float probability_scale_;
};

}  // namespace cuinfer
