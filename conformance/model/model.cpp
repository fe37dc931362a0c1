#include "conformance/model/model.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/errors.h"
#include "conformance/core/parallel.h"
#include "conformance/core/paths.h"
#include "conformance/model/drift.h"
#include "conformance/model/folder.h"
#include "conformance/model/quantize.h"
#include "conformance/model/text.h"
#include "reports/wording.h"

namespace cuinfer::harness {
namespace {

using reports::counted;
using Sentence = std::vector<int32_t>;

struct SentenceBatch {
  std::span<const Sentence> sentences;  // the longest first
  reference::BertTrace trace;           // its states are dropped if the text is long

  int64_t seq_len() const { return std::ssize(sentences.front()); }
};

// Sentences of about one length go together, so there is some padding to mask but little to waste.
std::vector<SentenceBatch> make_batches(std::vector<Sentence>& sentences) {
  constexpr size_t kBatchTokens = 4096;
  std::ranges::stable_sort(sentences, std::greater(), &Sentence::size);
  std::vector<SentenceBatch> batches;
  for (std::span<const Sentence> rest = sentences; !rest.empty();) {
    const size_t longest = rest.front().size();
    size_t count = 1;
    while (count < rest.size() && (count + 1) * longest <= kBatchTokens &&
           4 * rest[count].size() >= 3 * longest) {
      ++count;
    }
    batches.push_back({rest.first(count)});
    rest = rest.subspan(count);
  }
  return batches;
}

// Runs the fp32 model on every batch, and returns the ranges that it meets.
std::vector<reference::BertRanges> calibrate_model(const reference::BertModel& model,
                                                   std::span<SentenceBatch> batches,
                                                   int64_t tokens) {
  constexpr int64_t kMostKeptFloats = int64_t{1} << 28;
  const bool keep = tokens * model.hidden * (std::ssize(model.layers) + 1) <= kMostKeptFloats;
  parallel_for(std::ssize(batches), [&](int64_t index) {
    reference::BertTrace& trace = batches[index].trace;
    trace = reference::run_bert(model, batches[index].sentences);
    if (!std::ranges::all_of(trace.states.back(), [](float x) { return std::isfinite(x); })) {
      throw UsageError("the model's output is not finite in fp32, so it cannot be calibrated");
    }
    if (!keep) trace.states.clear();
  });
  std::vector<reference::BertRanges> ranges(model.layers.size());
  for (const SentenceBatch& batch : batches) {
    for (size_t i = 0; i < ranges.size(); ++i) ranges[i].include(batch.trace.ranges[i]);
  }
  return ranges;
}

EncoderCall padded_call(const SentenceBatch& batch, int32_t pad_id) {
  Sentence tokens;
  for (const Sentence& sentence : batch.sentences) {
    tokens.insert(tokens.end(), sentence.begin(), sentence.end());
    tokens.insert(tokens.end(), batch.seq_len() - sentence.size(), pad_id);
  }
  return {.batch = std::ssize(batch.sentences),
          .seq_len = batch.seq_len(),
          .tokens = [tokens](uint64_t /*seed*/, std::span<std::byte> bytes) {
            std::memcpy(bytes.data(), tokens.data(), bytes.size());
          }};
}

// Runs batches through the int8 encoder, and sums up its layers. Layer 0 is the embeddings.
class ModelRun {
 public:
  ModelRun(const reference::BertModel& model, Encoder encoder, const ModelRequest& request,
           Device& device)
      : model_(model),
        encoder_(std::move(encoder)),
        request_(request),
        device_(device),
        layers_(model.layers.size() + 1),
        drifts_(layers_.size()) {}

  reports::CaseResult run(SentenceBatch& batch) {
    const auto start = std::chrono::steady_clock::now();
    if (batch.trace.states.empty()) batch.trace = reference::run_bert(model_, batch.sentences);
    PlacedChain placed(encoder_chain(encoder_, padded_call(batch, encoder_.pad_id)), device_, 0,
                       request_.implementation);
    const std::vector<Step>& steps = placed.chain().steps;
    size_t layer = 0;
    const auto after_step = [&](const Step& step) {
      if (&step == &steps.back() || (&step + 1)->group != step.group) {
        add_drift(layer++, batch, placed.download(kEncoderState));
      }
    };
    // A real model's tensors are what they are, so none is vacuous. The suites see to the second
    // poison and the replay, which would triple the time.
    ChainVerdict verdict = placed.check(
        {.second_poison = false, .dull = true, .check_replay = false, .after_step = after_step});
    add_agreement(steps, verdict.runs);
    batch.trace = {};

    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    return {.op = "bert_encoder",
            .family = "bert",
            .types = placed.chain().types,
            .guess = placed.chain().guess,
            .state = verdict.state,
            .counts_as_failure = verdict.state != reports::State::passed,
            .message = std::move(verdict.message),
            .reproduce = request_.reproduce,
            .rows = verdict.rows,
            .rows_checked = verdict.rows_checked,
            .seconds = seconds.count(),
            .runs = std::move(verdict.runs)};
  }

  std::vector<reports::LayerResult> layers() const {
    std::vector<reports::LayerResult> layers = layers_;
    for (size_t i = 0; i < layers.size(); ++i) drifts_[i].report(layers[i]);
    return layers;
  }

 private:
  void add_drift(size_t layer, const SentenceBatch& batch, const std::vector<std::byte>& state) {
    const int64_t hidden = model_.hidden;
    std::vector<double> next_bias(hidden);
    if (layer < model_.layers.size()) {
      std::ranges::transform(
          model_.layers[layer].projection.bias, next_bias.begin(),
          [](float bias) { return round_to(Type::f16, Rounding::nearest_even, bias); });
    }
    std::span<const float> fp32 = batch.trace.states[layer];
    std::vector<double> row(hidden);
    for (int64_t b = 0; b < std::ssize(batch.sentences); ++b) {
      for (int64_t s = 0; s < std::ssize(batch.sentences[b]); ++s) {
        reference::Array{state.data(), Type::f16}.read((b * batch.seq_len() + s) * hidden, 1, row);
        std::ranges::transform(row, next_bias, row.begin(), std::minus());
        drifts_[layer].add_token(row, fp32.first(hidden));
        fp32 = fp32.subspan(hidden);
      }
    }
  }

  void add_agreement(const std::vector<Step>& steps, const std::vector<reports::Run>& runs) {
    auto layer = layers_.begin();
    for (size_t i = 0; i < steps.size(); ++i) {
      if (i > 0 && steps[i].group != steps[i - 1].group) ++layer;
      layer->name = steps[i].group;
      if (i >= runs.size()) continue;  // the chain stopped early
      for (const reports::OutputResult& output : runs[i].outputs) {
        layer->judged += output.judged;
        layer->wrong += output.wrong;
        layer->worst_share = std::max(layer->worst_share, output.worst_share);
      }
    }
  }

  const reference::BertModel& model_;
  Encoder encoder_;
  const ModelRequest& request_;
  Device& device_;
  std::vector<reports::LayerResult> layers_;
  std::vector<Drift> drifts_;
};

// A snapshot in Hugging Face's cache is .../models--OWNER--NAME/snapshots/COMMIT.
std::string model_name(const std::filesystem::path& folder) {
  const std::filesystem::path path = std::filesystem::canonical(folder);
  const std::string repository = path.parent_path().parent_path().filename().string();
  return repository.starts_with("models--") ? repository.substr(repository.rfind("--") + 2)
                                            : path.filename().string();
}

void add_model_notes(const BertFolder& folder, const TokenizedText& text,
                     std::vector<std::string>& notes) {
  if (folder.model.epsilon != 1e-12) {
    notes.push_back(fmt::format(
        "The model's layer norms have epsilon {}, and the API's 1e-12. The drift includes this.",
        folder.model.epsilon));
  }
  if (text.blank_lines > 0) {
    notes.push_back(fmt::format("Left out {}.", counted(text.blank_lines, "blank line")));
  }
  if (text.split_lines > 0) {
    notes.push_back(fmt::format("Split {} into sentences of at most {}, the model's limit.",
                                counted(text.split_lines, "long line"),
                                counted(folder.longest, "token")));
  }
  if (text.unknown_tokens > 0) {
    notes.push_back(
        fmt::format("Read {} as the unknown token.", counted(text.unknown_tokens, "word")));
  }
}

// A call that the forced implementation refuses goes to another, so it may not have run at all.
void require_forced_to_have_run(const std::string& forced, const reports::Results& results) {
  if (forced.empty() || results.not_run > 0) return;
  for (const reports::CaseResult& batch : results.cases) {
    if (batch.state != reports::State::passed ||
        std::ranges::count(batch.runs, forced, &reports::Run::implementation) > 0) {
      return;
    }
  }
  throw UsageError(fmt::format("--impl {}: it accepts none of this model's calls", forced));
}

}  // namespace

void run_model(const ModelRequest& request, Device& device, reports::Results& results) {
  const auto say = [&](const std::string& line) {
    if (request.progress) request.progress(line);
  };
  const BertFolder folder = read_bert_folder(request.folder);
  const reference::BertModel& model = folder.model;
  const auto text_file = request.text.empty() ? config_folder() / kDefaultModelText : request.text;
  TokenizedText text = read_sentences(text_file, folder.tokenizer, folder.longest);
  add_model_notes(folder, text, results.notes);
  reports::ModelResult summary{
      .name = model_name(request.folder),
      .description = fmt::format("{}, width {}, {}, feed-forward width {}, stored as {}",
                                 counted(std::ssize(model.layers), "layer"), model.hidden,
                                 counted(model.heads, "head"), model.features, folder.stored_types),
      .text = fmt::format("{}, used both to calibrate (largest magnitudes) and to measure drift",
                          text_file.filename().string()),
      .sentences = std::ssize(text.sentences),
      .tokens = text.tokens};

  say(fmt::format("calibrating {} in fp32 on {}", summary.name, counted(text.tokens, "token")));
  std::vector<SentenceBatch> batches = make_batches(text.sentences);
  Encoder encoder = quantize_model(model, calibrate_model(model, batches, text.tokens));
  encoder.pad_id = folder.tokenizer.special().padding;

  ModelRun run(model, std::move(encoder), request, device);
  for (size_t i = 0; i < batches.size(); ++i) {
    SentenceBatch& batch = batches[i];
    say(fmt::format("int8 batch {} of {}: {} of up to {} tokens", i + 1, batches.size(),
                    counted(std::ssize(batch.sentences), "sentence"), batch.seq_len()));
    try {
      results.cases.push_back(run.run(batch));
    } catch (const DeviceLost& lost) {
      results.not_run += static_cast<int64_t>(batches.size() - i);
      results.notes.push_back(fmt::format("The run ended when the GPU stopped: {}.", lost.what()));
      break;
    }
    reports::CaseResult& result = results.cases.back();
    result.id = fmt::format("model {} part={} batch={} seq_len={}", summary.name, i + 1,
                            batch.sentences.size(), batch.seq_len());
    result.label = summary.name;
  }
  require_forced_to_have_run(request.implementation, results);
  summary.layers = run.layers();
  results.model = std::move(summary);
}

std::vector<std::string> model_files(const std::filesystem::path& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name == "config.json" || name == "tokenizer_config.json" || name == "vocab.txt" ||
        name.ends_with(".safetensors") || name.ends_with(".safetensors.index.json")) {
      files.push_back(entry->path().string());
    }
  }
  return files;
}

std::string model_table(const reports::ModelResult& model) {
  constexpr std::string_view kRow = "{:<12}{:>14}{:>12}{:>13}{:>15}{:>14}{:>16}\n";
  std::string table =
      fmt::format("{}: {}\n{} of {} from {}\n\n", model.name, model.description,
                  counted(model.tokens, "token"), counted(model.sentences, "sentence"), model.text);
  table += fmt::format("{:>51}{:>45}\n", "agreement with the int8 reference",
                       "drift from the fp32 model");
  table += fmt::format(kRow, "", "judged", "wrong", "worst share", "mean cosine", "worst cosine",
                       "relative error");
  for (const reports::LayerResult& layer : model.layers) {
    table += fmt::format(kRow, layer.name, reports::grouped(layer.judged),
                         reports::grouped(layer.wrong), fmt::format("{:.2f}", layer.worst_share),
                         fmt::format("{:.4f}", layer.mean_cosine),
                         fmt::format("{:.4f}", layer.worst_cosine),
                         fmt::format("{:.1f}%", 100 * layer.relative_error));
  }
  return table;
}

}  // namespace cuinfer::harness
