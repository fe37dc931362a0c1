// The hard cases that no single call shows: streams, graphs, threads and a second device. They run
// on the GPU if there is one. Without one, the threads run on the emulator and the rest are
// skipped.
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <chrono>
#include <future>
#include <memory>
#include <string>

#include "conformance/core/judge.h"
#include "conformance/core/open_backend.h"
#include "conformance/core/placement.h"

namespace cuinfer::harness {
namespace {

constexpr const char* kSplitSum = "gemm m=16 n=16 k=16384 a_type=f16 c_type=f32 fill=exact api=ex";

// One case, placed on a device of its own.
class PlacedCase {
 public:
  PlacedCase(const Backend& backend, const std::string& text)
      : device_(backend.make_device()),
        case_(parse_case(text)),
        problem_(case_.op->problem(case_.args)),
        plan_(problem_->plan()) {
    problem_->size_workspaces(*device_, plan_);
    placement_ = std::make_unique<Placement>(*device_, plan_);
  }

  // New inputs in the same memory, and poison in the outputs.
  void load(uint64_t seed) {
    inputs_ = make_inputs(plan_);
    problem_->fill(inputs_, seed);
    // Scales on the host are part of a captured call, so they keep their first values.
    if (!call_ || case_.id().find("pointer_mode=device") != std::string::npos) {
      problem_->calibrate(inputs_);
    }
    if (!call_) call_ = problem_->bind(*device_, placement_->pointers());
    placement_->load(inputs_);
  }

  cuinferStatus_t call() { return call_(); }
  cudaStream_t stream() { return device_->stream(); }

  std::string what_is_wrong() {
    if (std::string fault = device_->synchronize(); !fault.empty()) return fault;
    const Tensors outputs = placement_->download_outputs();
    return describe_wrong(
        judge(*problem_, plan_, inputs_, {&outputs, 1}, {{0, plan_.rows}}).results[0]);
  }

  void check(uint64_t seed) {
    load(seed);
    ASSERT_EQ(call(), CUINFER_STATUS_SUCCESS);
    EXPECT_EQ(what_is_wrong(), "") << case_.id();
  }

 private:
  std::unique_ptr<Device> device_;
  Case case_;
  std::unique_ptr<Problem> problem_;
  Plan plan_;
  std::unique_ptr<Placement> placement_;
  Tensors inputs_;
  Call call_;
};

// Keeps the default stream busy until it is destroyed, or for five seconds.
class BusyDefaultStream {
 public:
  BusyDefaultStream() {
    const auto wait = [](void* released) {
      static_cast<std::future<void>*>(released)->wait_for(std::chrono::seconds(5));
    };
    EXPECT_EQ(cudaLaunchHostFunc(cudaStreamLegacy, wait, &released_), cudaSuccess);
  }
  ~BusyDefaultStream() {
    release_.set_value();
    cudaStreamSynchronize(cudaStreamLegacy);
  }

 private:
  std::promise<void> release_;
  std::future<void> released_ = release_.get_future();
};

class Execution : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!gpu_present()) GTEST_SKIP() << "needs a GPU";
  }
};

TEST_P(Execution, KeepsToItsStreamWhileTheDefaultStreamIsBusy) {
  const Backend backend({});
  PlacedCase placed(backend, GetParam());
  placed.check(1);  // loading a kernel may wait for the whole device
  placed.load(2);
  const BusyDefaultStream busy;
  ASSERT_EQ(placed.call(), CUINFER_STATUS_SUCCESS);
  EXPECT_EQ(placed.what_is_wrong(), "");
  EXPECT_EQ(cudaStreamQuery(cudaStreamLegacy), cudaErrorNotReady) << "it waited for that stream";
}

TEST_P(Execution, ReplaysFromAGraphOnNewInputs) {
  const Backend backend({});
  PlacedCase placed(backend, GetParam());
  placed.load(1);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(placed.stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_EQ(placed.call(), CUINFER_STATUS_SUCCESS);
  ASSERT_EQ(cudaStreamEndCapture(placed.stream(), &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&replay, graph, 0), cudaSuccess);
  for (const uint64_t seed : {2, 3}) {
    placed.load(seed);
    EXPECT_EQ(cudaGraphLaunch(replay, placed.stream()), cudaSuccess);
    EXPECT_EQ(placed.what_is_wrong(), "");
  }
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_P(Execution, RunsOnASecondDevice) {
  int count = 0;
  ASSERT_EQ(cudaGetDeviceCount(&count), cudaSuccess);
  if (count < 2) GTEST_SKIP() << "needs two GPUs";
  for (const int device : {0, 1, 0}) PlacedCase(Backend({.device = device}), GetParam()).check(1);
}

INSTANTIATE_TEST_SUITE_P(
    EachKernel, Execution,
    testing::Values(std::string(kSplitSum) + " handle=other_stream",
                    "gemm m=768 n=512 k=768 option=special_int8_floatbias_gelu handle=other_stream",
                    "gemm m=768 n=512 k=768 pointer_mode=device",
                    "gemm m=70 n=50 k=90 a_type=f32 beta=0.5", "layer_norm tokens=64 hidden=768",
                    "bias_residual_ln tokens=64 hidden=2048", "softmax_quant n=64 c=100",
                    "gemm m=768 n=512 k=768 a_type=f16",
                    "embedding_i8 batch=2 seq_len=40 hidden=64", "ln_i8_i8 tokens=64 hidden=768",
                    "bias_gelu_i8 tokens=64 features=256", "softmax_i8 batch=2 heads=2 seq_len=40",
                    "attention_i8 batch=2 heads=2 seq_len=200 head_dim=64",
                    "attention_i8 batch=2 heads=2 seq_len=40 head_dim=24",
                    "viterbi batch=2 seq_len=40 tags=7", "viterbi batch=2 seq_len=40 tags=300"));

TEST(ExecutionOnThreads, HandlesShareNoScratch) {
  const Backend backend({});
  const int rounds = backend.emulated() ? 2 : 50;
  for (const std::string text :
       {kSplitSum, "gemm m=16 n=16 k=16384 a_type=f16 c_type=f32 fill=exact",
        "gemm m=128 n=128 k=256", "layer_norm tokens=64 hidden=2048"}) {
    const auto repeat = [&](uint64_t first_seed) {
      PlacedCase placed(backend, text);
      for (int round = 0; round < rounds; ++round) placed.check(first_seed + round);
    };
    std::future<void> other = std::async(std::launch::async, repeat, 1000);
    repeat(2000);
    other.get();
  }
}

}  // namespace
}  // namespace cuinfer::harness
