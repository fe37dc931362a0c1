#include <gtest/gtest.h>

#include "bert_support.h"

namespace cuinfer::reference::bert {
namespace {

Values example_path(const Values& mask) {
  const Stored emissions(Type::f32, {1, 0, 0, 0.5, 2, 0});
  const Stored transitions(Type::f32, {0, 1, -3, 0});
  const Stored zeros(Type::f32, {0, 0});
  const Stored stored_mask(Type::i8, mask);
  Expected path(3);
  viterbi({emissions.array(), mask.empty() ? Array{} : stored_mask.array(), zeros.array(),
           transitions.array(), zeros.array(), 3, 2},
          {0, 1}, path);
  return as_stored(Type::i32, path);
}

TEST(BertViterbi, WorkedExample) {
  EXPECT_EQ(example_path({}), (Values{0, 0, 0}));
  EXPECT_EQ(example_path({0, 0, 1}), (Values{0, 1, 0}));
  EXPECT_EQ(example_path({1, 1, 0}), (Values{0, 1, 0}));
}

TEST(BertViterbi, TheLeadingRunOfTheMaskIsLive) {
  EXPECT_EQ(example_path({-128, 2, 0}), (Values{0, 1, 0}));
  EXPECT_EQ(example_path({1, 1, 1}), example_path({}));
  EXPECT_EQ(example_path({0, 1, 0}), example_path({0, 1, 1}));
}

// Scores that are small whole numbers, so that paths tie, about a level that may round them.
struct Crf {
  static constexpr int kLength = 24;

  Crf(int tag_count, double level)
      : tags(tag_count),
        emissions(whole(kLength * tags, level, 1)),
        start(whole(tags, 0, 2)),
        transitions(whole(tags * tags, 0, 3)),
        end(whole(tags, 0, 4)) {}

  Stored whole(int size, double level, unsigned seed) const {
    const Stored draws = Stored::normal(Type::i8, size, 0, 2, seed);
    Values values(size);
    for (int i = 0; i < size; ++i) values[i] = draws[i] + (i / tags % 2 == 0 ? level : -level);
    return {Type::f32, values};
  }

  Values reference_path() const {
    Expected path(kLength);
    viterbi({emissions.array(), {}, start.array(), transitions.array(), end.array(), kLength, tags},
            {0, 1}, path);
    return as_stored(Type::i32, path);
  }

  // The recurrence as it is written, with pointers; or with one of two faults.
  Values textbook_path(bool highest_wins = false, bool emission_after_choice = false) const {
    std::vector<float> best(tags);
    std::vector<int> pointers(kLength * tags);
    for (int j = 0; j < tags; ++j) best[j] = start[j] + emissions[j];
    const auto choose = [&](auto score) {
      int top = 0;
      for (int i = 1; i < tags; ++i) {
        if (highest_wins ? score(i) >= score(top) : score(i) > score(top)) top = i;
      }
      return top;
    };
    for (int s = 1; s < kLength; ++s) {
      std::vector<float> next(tags);
      for (int j = 0; j < tags; ++j) {
        const auto step = [&](int i) { return best[i] + transitions[i * tags + j]; };
        const auto score = [&](int i) { return step(i) + emissions[s * tags + j]; };
        pointers[s * tags + j] = emission_after_choice ? choose(step) : choose(score);
        next[j] = score(pointers[s * tags + j]);
      }
      best = next;
    }
    Values path(kLength);
    int tag = choose([&](int j) { return best[j] + end[j]; });
    for (int s = kLength - 1; s >= 0; --s) {
      path[s] = tag;
      tag = pointers[s * tags + tag];
    }
    return path;
  }

  int tags;
  Stored emissions, start, transitions, end;
};

TEST(BertViterbi, AgreesWithTheRecurrenceAsWritten) {
  for (const int tags : {1, 2, 7, 33}) {
    for (const double level : {0.0, 0x1p26}) {
      const Crf crf(tags, level);
      EXPECT_EQ(crf.reference_path(), crf.textbook_path()) << tags << " tags at " << level;
    }
  }
}

TEST(BertViterbi, TiesGoToTheLowestTagAfterTheEmissionIsAdded) {
  const Crf tied(33, 0);
  EXPECT_NE(tied.reference_path(), tied.textbook_path(true));
  const Crf rounded(33, 0x1p26);
  EXPECT_NE(rounded.reference_path(), rounded.textbook_path(false, true));
}

}  // namespace
}  // namespace cuinfer::reference::bert
