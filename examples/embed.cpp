// embed MODEL_FOLDER SENTENCES.txt [CALIBRATION.json]
// Runs a Hugging Face BERT in int8 on the GPU. For each sentence it prints the number of its line,
// and the mean of its tokens' final states at unit length.
#include <cuda_runtime_api.h>
#include <ixinfer_ext.h>

#include <cmath>
#include <memory>
#include <numeric>
#include <stdexcept>

#include <cuinfer_reference/element.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "conformance/model/calibrated_model.h"
#include "conformance/model/calibration_file.h"
#include "conformance/model/text.h"

namespace {

using namespace cuinfer;
using namespace cuinfer::harness;

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

void check(cuinferStatus_t status) {
  if (status != CUINFER_STATUS_SUCCESS) throw std::runtime_error(cuinferExtGetLastErrorMessage());
}

std::shared_ptr<void> allocate(size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

std::shared_ptr<int> upload(const std::vector<int>& values) {
  const std::shared_ptr<void> memory = allocate(values.size() * sizeof(int));
  check(
      cudaMemcpy(memory.get(), values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice));
  return std::static_pointer_cast<int>(memory);
}

// Returns the bits of halves, [sentences, seq_len, hidden].
std::vector<uint16_t> encode(cuinferExtEncoder_t encoder, const PaddedBatch& batch,
                             int64_t hidden) {
  const int sentences = static_cast<int>(batch.lengths.size());
  const int seq_len = static_cast<int>(batch.seq_len);
  std::vector<uint16_t> states(batch.tokens.size() * hidden);
  const size_t state_bytes = states.size() * sizeof(uint16_t);
  size_t workspace_bytes = 0;
  check(cuinferExtGetEncoderWorkspaceSize(encoder, sentences, seq_len, &workspace_bytes));

  const auto tokens = upload(batch.tokens);
  const auto segments = upload(batch.segments);
  const auto lengths = upload(batch.lengths);
  const auto output = allocate(state_bytes);
  const auto workspace = allocate(workspace_bytes);
  check(cuinferExtEncoderForward(encoder, sentences, seq_len, tokens.get(), segments.get(),
                                 lengths.get(), output.get(), workspace.get(), workspace_bytes,
                                 nullptr));
  check(cudaMemcpy(states.data(), output.get(), state_bytes, cudaMemcpyDeviceToHost));
  return states;
}

// Padding has states of zero, so it adds nothing.
std::vector<double> pool(const uint16_t* states, int64_t seq_len, int64_t hidden) {
  const reference::Array halves{states, reference::Type::f16};
  std::vector<double> sum(hidden);
  for (int64_t i = 0; i < seq_len * hidden; ++i) sum[i % hidden] += halves[i];
  const double length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0));
  for (double& value : sum) value /= length;
  return sum;
}

void embed(const char* model_folder, const char* text_file, const char* calibration_file) {
  const BertFolder folder = read_bert_folder(model_folder);
  const TokenizedText text = read_sentences(text_file, folder);
  const reference::BertModel& bert = folder.model;
  const CalibratedModel model(
      bert,
      calibration_file != nullptr
          ? load_calibration(calibration_file, bert)
          : calibrate(bert, read_sentences(default_calibration_text(), folder).sentences, ""));

  cuinferExtEncoder_t encoder = nullptr;
  check(cuinferExtCreateEncoder(&model.description(), &encoder));
  const std::shared_ptr<cuinferExtEncoder> owner(encoder, cuinferExtDestroyEncoder);

  constexpr size_t kBatch = 64;
  for (size_t first = 0; first < text.sentences.size(); first += kBatch) {
    const size_t count = std::min(kBatch, text.sentences.size() - first);
    const PaddedBatch batch = pad_sentences({&text.sentences[first], count}, 0);
    const std::vector<uint16_t> states = encode(encoder, batch, bert.hidden);
    for (size_t i = 0; i < count; ++i) {
      const auto embedding =
          pool(&states[i * batch.seq_len * bert.hidden], batch.seq_len, bert.hidden);
      fmt::print("{} {:.5f}\n", text.lines[first + i], fmt::join(embedding, " "));
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    std::fputs("usage: embed MODEL_FOLDER SENTENCES.txt [CALIBRATION.json]\n", stderr);
    return 2;
  }
  try {
    embed(argv[1], argv[2], argc == 4 ? argv[3] : nullptr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "embed: %s\n", error.what());
    return 1;
  }
}
