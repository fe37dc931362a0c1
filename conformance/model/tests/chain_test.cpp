// The chain's check, on a toy op with planted faults. The emulator's device memory is host memory.
#include "conformance/core/chain.h"

#include <algorithm>

#include <gtest/gtest.h>

#include "conformance/core/common_params.h"
#include "conformance/core/fill.h"
#include "conformance/core/open_backend.h"

namespace cuinfer::harness {
namespace {

using reports::State;

constexpr int64_t kSamples = 3;
constexpr int64_t kRows = 40;  // in a sample
constexpr int64_t kWidth = 8;

// y[r, j] = x[r, j] + step[j], in int8.
class AddProblem final : public Problem {
 public:
  explicit AddProblem(const Args& args)
      : rows_(args.integer("batch") * kRows),
        fault_(args.word("fault")),
        in_place_(args.flag("in_place")) {}

  Plan plan() const override {
    const std::vector<Axis> axes = dense({{"row", rows_}, {"column", kWidth}});
    return {.function = "add",
            .tensors = {{"x", Type::i8, Role::input, axes},
                        {"step", Type::i8, Role::input, dense({{"column", kWidth}})},
                        {.name = "y",
                         .type = Type::i8,
                         .role = Role::output,
                         .axes = axes,
                         .shares = in_place_ ? 0 : -1}},
            .rows = rows_,
            .operations = static_cast<double>(rows_ * kWidth),
            .bytes = 100};
  }

  void fill(Tensors& /*tensors*/, uint64_t /*seed*/) const override {}

  Call bind(Device& /*device*/, std::span<void* const> pointers) const override {
    return [fault = fault_, count = rows_ * kWidth, x = static_cast<int8_t*>(pointers[0]),
            step = static_cast<int8_t*>(pointers[1]), y = static_cast<int8_t*>(pointers[2])] {
      if (fault == "refuses") return CUINFER_STATUS_NOT_SUPPORTED;
      for (int64_t i = 0; i < count; ++i) {
        const auto sum = static_cast<int8_t>(x[i] + step[i % kWidth]);
        if (fault != "skips_minus_one" || sum != -1) y[i] = sum;
        if (fault == "wrong_last_sample" && i >= count - kRows * kWidth) ++y[i];
      }
      if (fault == "wrong") ++y[5 * kWidth + 2];
      if (fault == "overruns") y[count] = 0;
      if (fault == "overruns_weights") step[-1] = 0;
      if (fault == "changes_input") ++x[0];
      return CUINFER_STATUS_SUCCESS;
    };
  }

  void expect(const Tensors& in, Rows rows, const Expect& out) const override {
    for (int64_t i = rows.begin * kWidth; i < rows.end * kWidth; ++i) {
      const Bounded sum{in[0].array()[i] + in[1].array()[i % kWidth]};
      out(2, i, {&sum, 1});
    }
  }

 private:
  int64_t rows_;
  std::string fault_;
  bool in_place_;
};

Case add_case(int64_t batch, const std::string& fault, bool in_place) {
  static const Op op = [] {
    Op add{.name = "add",
           .params = {integer("batch", {}, ""), flag("in_place", false, ""),
                      word("fault",
                           {"none", "wrong", "wrong_last_sample", "skips_minus_one", "overruns",
                            "overruns_weights", "changes_input", "refuses"},
                           "")},
           .problem = [](const Args& args) { return std::make_unique<AddProblem>(args); }};
    append_common_params(add.params);
    return add;
  }();
  const Setting settings[] = {{"batch", std::to_string(batch)},
                              {"fault", fault},
                              {"in_place", in_place ? "true" : "false"}};
  return make_case(op, settings);
}

BufferFill codes_within(int64_t limit) {
  return [limit](uint64_t seed, std::span<std::byte> bytes) {
    Random random(seed);
    for (std::byte& code : bytes) code = static_cast<std::byte>(random.integer(-limit, limit));
  };
}

void append_step(Chain& chain, const std::string& from, const std::string& to,
                 const std::string& fault) {
  chain.steps.push_back({.name = "step " + std::to_string(chain.steps.size()),
                         .whole = add_case(kSamples, fault, from == to),
                         .one_sample = add_case(1, fault, from == to),
                         .bindings = {{"x", from}, {"step", "weights"}, {"y", to}}});
}

// input -> a -> b, and then b in place. The middle step has the fault.
Chain toy_chain(const std::string& fault = "none") {
  constexpr int64_t kBytes = kSamples * kRows * kWidth;
  Chain chain{.samples = kSamples,
              .buffers = {{"input", kBytes, true, 1, codes_within(20)},
                          {"weights", kWidth, false, 1, codes_within(3)},
                          {"a", kBytes, true},
                          {"b", kBytes, true}},
              .results = {"b"}};
  append_step(chain, "input", "a", "none");
  append_step(chain, "a", "b", fault);
  append_step(chain, "b", "b", "none");
  return chain;
}

class ChainTest : public testing::Test {
 protected:
  ChainVerdict check(Chain chain, const ChainCheck& how = {}) {
    return PlacedChain(std::move(chain), *device_, 1).check(how);
  }

  void expect_verdict(const ChainVerdict& verdict, State state, const std::string& words) {
    EXPECT_EQ(verdict.state, state);
    EXPECT_NE(verdict.message.find(words), std::string::npos) << verdict.message;
  }

  Backend backend_{{.name = "emulated"}};
  std::unique_ptr<Device> device_ = backend_.make_device();
};

TEST_F(ChainTest, ASoundChainPassesOnEveryRow) {
  const ChainVerdict verdict = check(toy_chain());
  EXPECT_EQ(verdict.state, State::passed) << verdict.message;
  EXPECT_EQ(verdict.runs.size(), 4U);
  EXPECT_EQ(verdict.rows_checked, 3 * kSamples * kRows);
  EXPECT_EQ(toy_chain().totals().operations, 3 * kSamples * kRows * kWidth);
  EXPECT_EQ(toy_chain().totals().bytes, 300);
}

TEST_F(ChainTest, AWrongElementIsLaidAtItsOwnStepAlone) {
  const ChainVerdict verdict = check(toy_chain("wrong"));
  expect_verdict(verdict, State::failed, "step 1: y: 1 of 960 elements wrong");
  expect_verdict(verdict, State::failed, "row=5, column=2");
  EXPECT_EQ(std::ranges::count(verdict.runs, false, &reports::Run::passed), 1);
}

TEST_F(ChainTest, CatchesStrayWrites) {
  expect_verdict(check(toy_chain("overruns")), State::failed, R"(past the end of buffer "b")");
  expect_verdict(check(toy_chain("overruns_weights")), State::failed,
                 R"(before the start of buffer "weights")");
  expect_verdict(check(toy_chain("changes_input")), State::failed, "changed its input x");
}

TEST_F(ChainTest, TheSecondPoisonShowsWhatTheFirstHides) {
  EXPECT_EQ(check(toy_chain("skips_minus_one"), {.second_poison = false}).state, State::passed);
  expect_verdict(check(toy_chain("skips_minus_one")), State::failed, "expected -1, got 90");
}

TEST_F(ChainTest, StopsAtARefusal) {
  const ChainVerdict verdict = check(toy_chain("refuses"));
  expect_verdict(verdict, State::unsupported, "step 1: returned not_supported");
  EXPECT_EQ(verdict.runs.size(), 2U);
}

TEST_F(ChainTest, ADullStepIsVacuousUnlessThatIsMeant) {
  Chain chain = toy_chain();
  chain.buffers[0].fill = chain.buffers[1].fill = codes_within(0);
  expect_verdict(check(chain), State::vacuous, "step 0");
  EXPECT_EQ(check(chain, {.dull = true}).state, State::passed);
}

TEST_F(ChainTest, AReplayMustGiveTheSameResults) {
  expect_verdict(check(toy_chain(), {.replay = [] { return CUINFER_STATUS_SUCCESS; }}),
                 State::failed, "differs from the step-by-step run");
}

TEST_F(ChainTest, ASampledCheckReachesEachSampleWhereItLies) {
  Chain chain = toy_chain();
  for (int i = 0; i < 20; ++i) append_step(chain, "a", "b", "wrong_last_sample");
  const ChainVerdict verdict = check(chain, {.sampled_rows = 8});
  expect_verdict(verdict, State::failed, "in sample 2");
  EXPECT_EQ(verdict.rows_checked, 23 * 8);
  const auto failures = std::ranges::count(verdict.runs, false, &reports::Run::passed);
  EXPECT_GT(failures, 3);
  EXPECT_LT(failures, 17);
}

TEST_F(ChainTest, RefusesAChainThatCouldNotBeReplayed) {
  Chain overwrites = toy_chain();
  append_step(overwrites, "a", "input", "none");
  EXPECT_THROW(check(overwrites), std::logic_error);
  Chain reads_early = toy_chain();
  reads_early.steps.erase(reads_early.steps.begin());
  EXPECT_THROW(check(reads_early), std::logic_error);
}

}  // namespace
}  // namespace cuinfer::harness
