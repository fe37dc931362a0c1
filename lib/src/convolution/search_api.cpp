// The functions that choose an algorithm, with and without timing.
#include <algorithm>
#include <utility>

#include "convolution/call.h"
#include "convolution/convolution.h"
#include "core/compute_call.h"
#include "core/handle.h"
#include "core/require_above_zero.h"
#include "core/require_pointers.h"
#include "device/memory.h"
#include "device/stopwatch.h"

using namespace cuinfer;

namespace {

using Result = cuinferConvolutionFwdAlgoPerf_t;

// Where the results go.
struct Answer {
  int requested;
  int* count;
  Result* results;

  void require_valid() const {
    require_above_zero(requested, "requestedAlgoCount");
    require_pointers({count, results}, "returnedAlgoCount, perfResults");
  }

  void give(const std::vector<Result>& all) const {
    *count = std::min(requested, static_cast<int>(all.size()));
    std::copy_n(all.begin(), *count, results);
  }
};

std::vector<Result> untimed(const ConvProblem& problem) {
  std::vector<Result> results;
  for (const ConvAlgorithm& algorithm : distinct_algorithms(problem)) {
    results.push_back(
        {.algo = static_cast<cuinferConvolutionFwdAlgo_t>(algorithm.number),
         .status = CUINFER_STATUS_SUCCESS,
         .time = -1,
         .memory = workspace_bytes(problem),
         .determinism = CUINFER_DETERMINISTIC,
         .mathType = algorithm.uses_tensor_cores ? CUINFER_TENSOR_OP_MATH : CUINFER_DEFAULT_MATH});
  }
  return results;
}

void require_uncaptured(cudaStream_t stream) {
  if (is_being_captured(stream)) {
    fail(CUINFER_STATUS_NOT_SUPPORTED, "a search waits, and the handle's stream is being captured");
  }
}

// The first call loads the kernel. Calls in a row hide the time that the host takes to launch one.
std::vector<Result> timed(const ConvProblem& problem, cudaStream_t stream) {
  constexpr int kRounds = 3;
  constexpr int kCalls = 8;
  constexpr float kLongMilliseconds = 1;
  std::vector<Result> results = untimed(problem);
  for (Result& result : results) {
    const auto time_of = [&](int calls) {
      const auto queue = [&] {
        for (int call = 0; call < calls && problem.batch > 0; ++call)
          run_convolution(problem, result.algo, stream);
      };
      return milliseconds_of(queue, stream) / static_cast<float>(calls);
    };
    time_of(1);
    result.time = time_of(1);
    for (int round = 0; round < kRounds && result.time < kLongMilliseconds; ++round) {
      result.time = std::min(result.time, time_of(kCalls));
    }
  }
  std::ranges::stable_sort(results, {}, &Result::time);
  return results;
}

// Zeros stand in for every array.
void search_on_scratch(cuinferHandle_t handle, ConvCall call, const Answer& answer) {
  cudaStream_t stream = stream_of(handle);
  answer.require_valid();
  const ConvProblem shape = described_problem(call);
  require_uncaptured(stream);
  size_t total = 0;
  const auto reserve = [&total](size_t bytes) {
    return std::exchange(total, total + (bytes / 256 + 1) * 256);
  };
  const size_t x = reserve(call.inputs.x->bytes);
  const size_t w = reserve(call.inputs.w->tensor.bytes);
  const size_t y = reserve(call.y_descriptor->bytes);
  const size_t z =
      reserve(call.connection == CUINFER_CONNECTION_NONE ? 0 : call.z_descriptor->bytes);
  const size_t terms = reserve(sizeof(float) * shape.all_out_channels());
  call.workspace_bytes = workspace_bytes(shape);
  const size_t workspace = reserve(call.workspace_bytes);
  const Scratch scratch(total, stream);
  char* const memory = scratch.as<char>();
  queue_zeros(memory, total, stream);
  const float one = 1;
  call.alpha = &one;
  call.x = memory + x;
  call.w = memory + w;
  call.y = memory + y;
  call.z = memory + z;
  call.bias = call.channel_alpha = memory + terms;
  call.workspace = memory + workspace;
  answer.give(timed(problem_of(call), stream));
}

}  // namespace

cuinferStatus_t cuinferGetConvolutionForwardAlgorithmMaxCount(cuinferHandle_t handle, int* count) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTERS(handle, count);
    *count = CUINFER_CONVOLUTION_FWD_ALGO_COUNT;
  });
}

cuinferStatus_t cuinferGetConvolutionForwardAlgorithm(
    cuinferHandle_t handle, const cuinferTensorDescriptor_t xDesc,
    const cuinferFilterDescriptor_t wDesc, const cuinferConvolutionDescriptor_t convDesc,
    const cuinferTensorDescriptor_t yDesc, cuinferConvolutionFwdPreference_t preference,
    size_t /*memoryLimitInBytes*/, cuinferConvolutionFwdAlgo_t* algo) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTERS(handle, algo);
    CUINFER_REQUIRE_ENUM(preference, CUINFER_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT);
    described_problem({ConvFunction::forward, {xDesc, wDesc, convDesc}, yDesc},
                      /*any_concat=*/true);
    *algo = CUINFER_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
  });
}

cuinferStatus_t cuinferGetConvolutionForwardAlgorithm_v7(
    cuinferHandle_t handle, const cuinferTensorDescriptor_t srcDesc,
    const cuinferFilterDescriptor_t filterDesc, const cuinferConvolutionDescriptor_t convDesc,
    const cuinferTensorDescriptor_t destDesc, const int requestedAlgoCount, int* returnedAlgoCount,
    cuinferConvolutionFwdAlgoPerf_t* perfResults) {
  return api_call([&] {
    CUINFER_REQUIRE_POINTER(handle);
    const Answer answer = {requestedAlgoCount, returnedAlgoCount, perfResults};
    answer.require_valid();
    const ConvCall call = {.function = ConvFunction::forward,
                           .inputs = {srcDesc, filterDesc, convDesc, "srcDesc", "filterDesc"},
                           .y_descriptor = destDesc,
                           .y_name = "destDesc"};
    answer.give(untimed(described_problem(call, /*any_concat=*/true)));
  });
}

cuinferStatus_t cuinferFindConvolutionForwardAlgorithm(
    cuinferHandle_t handle, const void* /*alpha*/, const void* /*perchannelAlpha*/,
    const cuinferTensorDescriptor_t xDesc, const cuinferFilterDescriptor_t wDesc,
    const cuinferConvolutionDescriptor_t convDesc, const cuinferTensorDescriptor_t yDesc,
    const cuinferTensorDescriptor_t zDesc, const cuinferTensorDescriptor_t /*biasDesc*/,
    const cuinferActivationDescriptor_t activationDesc,
    const cuinferTensorConnectionMode_t connectionMode, bool perChannel,
    bool connectionBeforeActivation, const int requestedAlgoCount, int returnedAlgoCount[],
    cuinferConvolutionFwdAlgoPerf_t perfResults[]) {
  return api_call([&] {
    const ConvCall call = {.function = ConvFunction::qde,
                           .inputs = {xDesc, wDesc, convDesc},
                           .y_descriptor = yDesc,
                           .activation = activationDesc,
                           .per_channel = perChannel,
                           .connection = number_of(connectionMode),
                           .connects_first = connectionBeforeActivation,
                           .z_descriptor = zDesc};
    search_on_scratch(handle, call, {requestedAlgoCount, returnedAlgoCount, perfResults});
  });
}

cuinferStatus_t cuinferFindConvolutionForwardAlgorithmFP16(
    cuinferHandle_t handle, const cuinferTensorDescriptor_t xDesc,
    const cuinferFilterDescriptor_t wDesc, const cuinferConvolutionDescriptor_t convDesc,
    const cuinferTensorDescriptor_t yDesc, const cuinferTensorDescriptor_t zDesc,
    const cuinferTensorDescriptor_t /*biasDesc*/,
    const cuinferActivationDescriptor_t activationDesc,
    const cuinferTensorConnectionMode_t connectionMode, bool connectionBeforeActivation,
    const int requestedAlgoCount, int returnedAlgoCount[],
    cuinferConvolutionFwdAlgoPerf_t perfResults[]) {
  return api_call([&] {
    const ConvCall call = {.function = ConvFunction::half,
                           .inputs = {xDesc, wDesc, convDesc},
                           .y_descriptor = yDesc,
                           .activation = activationDesc,
                           .connection = number_of(connectionMode),
                           .connects_first = connectionBeforeActivation,
                           .z_descriptor = zDesc};
    search_on_scratch(handle, call, {requestedAlgoCount, returnedAlgoCount, perfResults});
  });
}

cuinferStatus_t cuinferFindConvolutionForwardAlgorithmEx(
    cuinferHandle_t handle, const cuinferTensorDescriptor_t xDesc, const void* x,
    const cuinferFilterDescriptor_t wDesc, const void* w,
    const cuinferConvolutionDescriptor_t convDesc, const cuinferTensorDescriptor_t yDesc, void* y,
    const int requestedAlgoCount, int* returnedAlgoCount,
    cuinferConvolutionFwdAlgoPerf_t* perfResults, void* workSpace, size_t workSpaceSizeInBytes) {
  const double wide[] = {1, 0};
  const float narrow[] = {1, 0};
  const bool is_double = yDesc != nullptr && yDesc->type == CUINFER_DATA_DOUBLE;
  const ConvCall call = {.function = ConvFunction::forward,
                         .inputs = {xDesc, wDesc, convDesc},
                         .y_descriptor = yDesc,
                         .x = x,
                         .w = w,
                         .y = y,
                         .workspace = workSpace,
                         .workspace_bytes = workSpaceSizeInBytes,
                         .alpha = is_double ? static_cast<const void*>(wide) : narrow,
                         .beta = is_double ? static_cast<const void*>(wide + 1) : narrow + 1};
  const auto run = [&] {
    cudaStream_t stream = stream_of(handle);
    const Answer answer = {requestedAlgoCount, returnedAlgoCount, perfResults};
    answer.require_valid();
    const ConvProblem problem = problem_of(call);
    require_uncaptured(stream);
    answer.give(timed(problem, stream));
  };
  return compute_call(__func__, run, [&](Record& record) { describe_call(call, record); });
}
