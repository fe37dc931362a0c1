// The data of fused_encoder, what its samples cover, and its check of a given model.
#include <algorithm>
#include <cmath>

#include "conformance/core/judge.h"
#include "conformance/core/open_backend.h"
#include "conformance/core/placement.h"
#include "conformance/core/run_case.h"
#include "conformance/ops/encoder/encoder.h"
#include "conformance/ops/encoder/synthetic.h"
#include "conformance/tests/support.h"

namespace cuinfer::harness::fused {
namespace {

std::vector<double> elements_of(const HostTensor& tensor) {
  std::vector<double> values(tensor.spec().elements());
  tensor.read(0, values);
  return values;
}

// A case whose outputs are the reference's own, stage after stage.
struct ReferenceRun {
  explicit ReferenceRun(const std::string& id)
      : test(parse_case(id)),
        problem(test.op->problem(test.args)),
        plan(problem->plan()),
        inputs(prepare_inputs(test, *problem, plan, 0)) {
    for (const TensorSpec& spec : plan.tensors) {
      std::ranges::fill(outputs.emplace_back(spec).bytes(), kPoisons[1]);
    }
    const Expect store = [&](int tensor, int64_t first, std::span<const Bounded> expected) {
      std::vector<double> values(expected.size());
      std::ranges::transform(expected, values.begin(), &Bounded::value);
      if (is_judged(plan.tensors[tensor])) outputs[tensor].write(first, values);
    };
    for (const Rows& rows : plan.staged_rows) {
      problem->expect(with_outputs(inputs, outputs), rows, store);
    }
  }

  std::string complaint() const {
    return describe_wrong(
        judge(*problem, plan, inputs, {&outputs, 1}, plan.staged_rows).results[0]);
  }

  Case test;
  std::unique_ptr<Problem> problem;
  Plan plan;
  Tensors inputs;
  Tensors outputs;
};

TEST(FusedEncoder, CodesUseTheirRangeAndRarelySaturateAtAnyDepth) {
  for (const char* sizes :
       {"layers=24 hidden=128 heads=2 features=256 batch=1 seq_len=64",
        "layers=24 hidden=128 heads=2 features=256 batch=1 seq_len=64 shared_weights=true",
        "layers=1 hidden=384 heads=12 features=512 batch=1 seq_len=200",
        "layers=3 hidden=32 heads=1 features=64 batch=40 seq_len=1"}) {
    const ReferenceRun run(std::string("fused_encoder ") + sizes);
    for (const HostTensor& tensor : run.outputs) {
      if (tensor.spec().type != Type::i8 || tensor.spec().absent) continue;
      SCOPED_TRACE(sizes + (" " + tensor.spec().name));
      std::vector<double> codes = elements_of(tensor);
      std::ranges::sort(codes);
      const size_t hundredth = codes.size() / 100;
      EXPECT_GT(codes[hundredth], -128);
      EXPECT_LT(codes[codes.size() - 1 - hundredth], 127);
      EXPECT_GT(codes[codes.size() - 1 - hundredth] - codes[hundredth], 64);
    }
  }
}

TEST(FusedEncoder, TokensStayUnlikeEachOtherAtDepth) {
  constexpr int64_t kHidden = 128;
  const ReferenceRun run(
      "fused_encoder layers=24 hidden=128 heads=2 features=256 batch=1 seq_len=64");
  const std::vector<double> states = elements_of(hidden_states_of(run.outputs));
  double differences = 0;
  double squares = 0;
  for (size_t i = kHidden; i < states.size(); ++i) {
    differences += std::pow(states[i] - states[i - kHidden], 2) / 2;
    squares += states[i] * states[i];
  }
  EXPECT_GT(differences / squares, 0.25);  // 1 if they were independent
}

TEST(FusedEncoder, ASampleStillHoldsEverySequenceToTheBitsOfTheCallWithCopies) {
  ReferenceRun run(
      "fused_encoder layers=2 hidden=32 heads=1 features=32 batch=3 seq_len=4 judged_sequences=1");
  EXPECT_EQ(run.complaint(), "");
  run.outputs[kHiddenStates].bytes()[0] ^= std::byte{1};
  EXPECT_HOLDS(run.complaint(), "hidden_states: 1 of 384 elements wrong");
  for (const int tensor : {kHiddenStates, kHiddenWithCopies}) {
    run.outputs[tensor].write(0, std::vector<double>{NAN});
  }
  EXPECT_HOLDS(run.complaint(), "hidden_states: 1 of 384 elements wrong");
}

TEST(FusedEncoder, AnErrorIsLaidAtItsOwnStage) {
  ReferenceRun run("fused_encoder layers=2 hidden=32 heads=1 features=32 batch=1 seq_len=4");
  HostTensor& features = run.outputs[place_of(1, CUINFER_EXT_ENCODER_FEATURES)];
  features.bytes()[0] ^= std::byte{0x40};
  const std::string complaint = run.complaint();
  EXPECT_TRUE(complaint.starts_with("layer1_features: 1 of 128")) << complaint;
  EXPECT_LACKS(complaint, "layer0");
  EXPECT_LACKS(complaint, "hidden_states");
}

TEST(FusedEncoder, OutputsBelongToTheDepthThatComputedThem) {
  EXPECT_EQ(depth_of("layer0_input_codes", 12), 0);
  EXPECT_EQ(depth_of("layer0_qkv", 12), 1);
  EXPECT_EQ(depth_of("layer1_input_moments", 12), 1);
  EXPECT_EQ(depth_of("layer10_features", 12), 11);
  EXPECT_EQ(depth_of("layer12_input_sums", 12), 12);
  EXPECT_EQ(depth_of("hidden_states", 12), 12);
}

TEST(FusedEncoder, AGivenModelIsCheckedOnSeveralBatches) {
  const Backend backend({.name = "emulated"});
  const std::unique_ptr<Device> device = backend.make_device();
  const std::shared_ptr<Model> model = synthetic_model(
      parse_case("fused_encoder layers=1 hidden=32 heads=1 features=32 batch=1 seq_len=3").args);
  const EncoderChecker checker(model->description(), *device);
  const Checked padded = checker.check({3, {5, 6, -1, 7, 8, 9}, {}, {2, 3}}, {.thorough = false});
  const Checked alone = checker.check({2, {5, 6}}, {.thorough = false});
  ASSERT_EQ(padded.state, reports::State::passed) << padded.message;
  ASSERT_EQ(alone.state, reports::State::passed) << alone.message;
  std::vector<double> moments =
      elements_of(stage_of(padded.outputs, 1, CUINFER_EXT_ENCODER_INPUT_MOMENTS));
  moments.resize(4);
  EXPECT_EQ(moments, elements_of(stage_of(alone.outputs, 1, CUINFER_EXT_ENCODER_INPUT_MOMENTS)));

  cuinferExtEncoderModel_t refused = model->description();
  refused.epsilon = 0;
  const Checked failed = EncoderChecker(refused, *device).check({2, {5, 6}}, {});
  EXPECT_EQ(failed.state, reports::State::failed);
  EXPECT_HOLDS(failed.message, "epsilon");
}

}  // namespace
}  // namespace cuinfer::harness::fused
