#include "conformance/model/model.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/errors.h"
#include "conformance/core/parallel.h"
#include "conformance/core/text.h"
#include "conformance/model/calibration_file.h"
#include "conformance/model/drift.h"
#include "conformance/model/int8_encoder.h"
#include "conformance/model/tags.h"
#include "reports/wording.h"

namespace cuinfer::harness {
namespace {

using reference::BertSentence;
using reports::counted;
using Sentences = std::span<const BertSentence>;

// Sentences of about one length go together, so there is some padding to mask but little to waste.
std::vector<Sentences> make_batches(std::vector<BertSentence>& sentences) {
  constexpr int64_t kBatchTokens = 2048;
  std::ranges::stable_sort(sentences, std::greater(), &BertSentence::size);
  std::vector<Sentences> batches;
  for (Sentences rest = sentences; !rest.empty();) {
    const int64_t longest = rest.front().size();
    int64_t count = 1;
    while (count < std::ssize(rest) && (count + 1) * longest <= kBatchTokens &&
           4 * rest[count].size() >= 3 * longest) {
      ++count;
    }
    batches.push_back(rest.first(count));
    rest = rest.subspan(count);
  }
  return batches;
}

// BertTrace::states, on many threads.
std::vector<std::vector<float>> fp32_states_of(const reference::BertModel& model, Sentences batch) {
  const int64_t chunk = std::max<int64_t>(1, 128 / batch.front().size());
  std::vector<reference::BertTrace> traces((std::ssize(batch) + chunk - 1) / chunk);
  parallel_chunks(std::ssize(batch), chunk, [&](int64_t begin, int64_t end) {
    traces[begin / chunk] = reference::run_bert(model, batch.subspan(begin, end - begin));
  });
  std::vector<std::vector<float>> states(model.layers.size() + 1);
  for (const reference::BertTrace& trace : traces) {
    for (size_t i = 0; i < states.size(); ++i) {
      states[i].insert(states[i].end(), trace.states[i].begin(), trace.states[i].end());
    }
  }
  return states;
}

// Runs batches through an int8 encoder, and sums up its layers. Layer 0 is the embeddings.
class ModelRun {
 public:
  ModelRun(const BertFolder& folder, std::unique_ptr<Int8Encoder> encoder)
      : folder_(folder),
        encoder_(std::move(encoder)),
        layers_(folder.model.layers.size() + 1),
        drifts_(layers_.size()) {}

  reports::CaseResult run(Sentences sentences) {
    const auto start = std::chrono::steady_clock::now();
    const PaddedBatch batch = pad_sentences(sentences, folder_.tokenizer.special().padding);
    const std::vector<std::vector<float>> fp32 = fp32_states_of(folder_.model, sentences);
    reports::CaseResult result = encoder_->check(
        batch,
        [&](size_t layer, std::span<const double> states) {
          compare(layer, batch, states, fp32[layer]);
        },
        [&](size_t index, const reports::OutputResult& output) {
          reports::LayerResult& layer = layers_[index];
          layer.judged += output.judged;
          layer.wrong += output.wrong;
          layer.worst_share = std::max(layer.worst_share, output.worst_share);
        });
    result.counts_as_failure = result.state != reports::State::passed;
    result.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
  }

  void report(reports::ModelResult& summary) const {
    summary.layers = layers_;
    for (size_t i = 0; i < layers_.size(); ++i) {
      summary.layers[i].name = i == 0 ? "embeddings" : fmt::format("layer {}", i);
      drifts_[i].report(summary.layers[i]);
    }
    if (folder_.tag_head) summary.tags = tags_;
  }

 private:
  // `int8` is padded, and `fp32` is not.
  void compare(size_t layer, const PaddedBatch& batch, std::span<const double> int8,
               std::span<const float> fp32) {
    const int64_t hidden = folder_.model.hidden;
    const SpecialTokens& special = folder_.tokenizer.special();
    const bool is_tagged = folder_.tag_head && layer + 1 == layers_.size();
    std::vector<float> int8_words;
    std::vector<float> fp32_words;
    for (int64_t i = 0; i < std::ssize(batch.tokens); ++i) {
      if (i % batch.seq_len >= batch.lengths[i / batch.seq_len]) continue;
      const auto got = int8.subspan(i * hidden, hidden);
      const auto wanted = fp32.first(hidden);
      fp32 = fp32.subspan(hidden);
      drifts_[layer].add_token(got, wanted);
      if (is_tagged && batch.tokens[i] != special.start && batch.tokens[i] != special.separator) {
        int8_words.insert(int8_words.end(), got.begin(), got.end());
        fp32_words.insert(fp32_words.end(), wanted.begin(), wanted.end());
      }
    }
    if (is_tagged) count_tags(*folder_.tag_head, int8_words, fp32_words, tags_);
  }

  const BertFolder& folder_;
  std::unique_ptr<Int8Encoder> encoder_;
  std::vector<reports::LayerResult> layers_;
  std::vector<Drift> drifts_;
  reports::TagAgreement tags_;
};

// A snapshot in Hugging Face's cache is .../models--OWNER--NAME/snapshots/COMMIT.
std::string model_name(const std::filesystem::path& folder) {
  const std::filesystem::path path = std::filesystem::canonical(folder);
  const std::string repository = path.parent_path().parent_path().filename().string();
  return repository.starts_with("models--") ? repository.substr(repository.rfind("--") + 2)
                                            : path.filename().string();
}

TokenizedText read_text(const std::filesystem::path& file, const BertFolder& folder,
                        std::vector<std::string>& notes) {
  TokenizedText text = read_sentences(file, folder);
  const auto note = [&](int64_t count, const std::string& what) {
    if (count > 0) notes.push_back(fmt::format("{}: {}.", file.filename().string(), what));
  };
  note(text.blank_lines, "left out " + counted(text.blank_lines, "blank line"));
  note(text.split_lines,
       fmt::format("split {} into sentences of at most {}, the model's limit",
                   counted(text.split_lines, "long line"), counted(folder.longest, "token")));
  note(text.unknown_tokens,
       fmt::format("read {} as the unknown token", counted(text.unknown_tokens, "word")));
  return text;
}

// Lines are the same if their tokens are.
void note_shared_lines(const TokenizedText& calibration, const TokenizedText& evaluation,
                       std::vector<std::string>& notes) {
  std::set<std::vector<int32_t>> seen;
  for (const BertSentence& sentence : calibration.sentences) seen.insert(sentence.tokens);
  std::set<int64_t> lines;
  for (size_t i = 0; i < evaluation.sentences.size(); ++i) {
    if (seen.contains(evaluation.sentences[i].tokens)) lines.insert(evaluation.lines[i]);
  }
  if (lines.empty()) return;
  notes.push_back(fmt::format(
      "The calibration text holds {} of the evaluation text, from its line {}, so new text may "
      "fare worse than this run shows.",
      counted(std::ssize(lines), "line"), *lines.begin()));
}

std::filesystem::path calibration_text_of(const ModelFlags& flags) {
  return flags.calibration_text.empty() ? default_calibration_text()
                                        : std::filesystem::path(flags.calibration_text);
}

std::filesystem::path evaluation_text_of(const ModelFlags& flags) {
  return flags.text.empty() ? default_evaluation_text() : std::filesystem::path(flags.text);
}

void say(const ModelRequest& request, const std::string& line) {
  if (request.progress) request.progress(line);
}

Calibration calibration_for(const ModelRequest& request, const BertFolder& folder,
                            const TokenizedText& evaluation, std::vector<std::string>& notes) {
  const ModelFlags& flags = request.flags;
  if (!flags.load_calibration.empty())
    return load_calibration(flags.load_calibration, folder.model);
  const std::filesystem::path file = calibration_text_of(flags);
  const TokenizedText text = read_text(file, folder, notes);
  note_shared_lines(text, evaluation, notes);
  say(request, fmt::format("calibrating in fp32 on {}", counted(text.tokens, "token")));
  Calibration calibration = calibrate(folder.model, text.sentences, file.filename().string());
  if (!flags.save_calibration.empty()) save_calibration(flags.save_calibration, calibration);
  return calibration;
}

std::unique_ptr<Int8Encoder> encoder_for(const ModelFlags& flags, const EncoderSetup& setup,
                                         Sentences sentences, std::vector<std::string>& notes) {
  if (!flags.call_sequence) return make_fused_encoder(setup);
  if (setup.folder.model.epsilon != 1e-12) {
    notes.push_back(fmt::format(
        "The model's layer norms have epsilon {}, and the API's 1e-12. The drift includes this.",
        setup.folder.model.epsilon));
  }
  const bool has_pairs = std::ranges::any_of(
      sentences, [](const BertSentence& sentence) { return !sentence.segments.empty(); });
  return make_call_sequence(setup, has_pairs ? 2 : 1);
}

void require_fused_encoder(const Library& library) {
  if (library.find("cuinferExtCreateEncoder") != nullptr) return;
  throw UsageError(fmt::format(
      "{} has no cuinferExtCreateEncoder: the fused encoder is an extension of open-cuinfer's. "
      "Add --call-sequence to run the model through the calls of ixinfer.h",
      printable(library.path())));
}

void require_head_for_minimums(const ModelFlags& flags, const BertFolder& folder) {
  if (flags.min_tags + flags.min_entities > 0 && !folder.tag_head) {
    throw UsageError(
        "a minimum on tags needs a model whose architecture is BertForTokenClassification");
  }
  if (flags.min_entities > 0 && !folder.tag_head->outside) {
    throw UsageError(
        R"(--min-entity-agreement needs a model with the tag "O", for what is no entity)");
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
  const ModelFlags& flags = request.flags;
  if (!flags.call_sequence) require_fused_encoder(device.library());
  const BertFolder folder = read_bert_folder(flags.folder);
  require_head_for_minimums(flags, folder);
  const reference::BertModel& model = folder.model;
  TokenizedText text = read_text(evaluation_text_of(flags), folder, results.notes);
  const Calibration calibration = calibration_for(request, folder, text, results.notes);
  reports::ModelResult summary{
      .name = model_name(flags.folder),
      .description = fmt::format("{}, width {}, {}, feed-forward width {}, stored as {}",
                                 counted(std::ssize(model.layers), "layer"), model.hidden,
                                 counted(model.heads, "head"), model.features, folder.stored_types),
      .encoder = flags.call_sequence ? "call sequence" : "fused encoder",
      .calibration = fmt::format("{} of {}", counted(calibration.tokens, "token"),
                                 printable(calibration.text)),
      .text = evaluation_text_of(flags).filename().string(),
      .sentences = std::ssize(text.sentences),
      .tokens = text.tokens,
      .min_cosine = flags.min_cosine,
      .min_tags = flags.min_tags,
      .min_entities = flags.min_entities};

  const std::vector<Sentences> batches = make_batches(text.sentences);
  ModelRun run(folder, encoder_for(flags, {folder, calibration, device, request.implementation},
                                   text.sentences, results.notes));
  for (size_t i = 0; i < batches.size(); ++i) {
    const Sentences batch = batches[i];
    say(request, fmt::format("int8 batch {} of {}: {} of up to {} tokens", i + 1, batches.size(),
                             counted(std::ssize(batch), "sentence"), batch.front().size()));
    try {
      results.cases.push_back(run.run(batch));
    } catch (const DeviceLost& lost) {
      results.not_run += static_cast<int64_t>(batches.size() - i);
      results.notes.push_back(fmt::format("The run ended when the GPU stopped: {}.", lost.what()));
      break;
    }
    reports::CaseResult& result = results.cases.back();
    result.id = fmt::format("model {} part={} batch={} seq_len={}", summary.name, i + 1,
                            batch.size(), batch.front().size());
    result.label = summary.name;
    result.reproduce = request.reproduce;
  }
  require_forced_to_have_run(request.implementation, results);
  run.report(summary);
  results.model = std::move(summary);
}

std::vector<std::string> model_inputs(const ModelFlags& flags) {
  if (flags.folder.empty()) return {};
  std::vector<std::string> files = {calibration_text_of(flags), evaluation_text_of(flags),
                                    flags.load_calibration};
  std::error_code error;
  for (std::filesystem::directory_iterator entry(flags.folder, error), end; entry != end;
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
      fmt::format("{}: {}\nThe {}, calibrated on {}\n{} in {} of {}\n\n", model.name,
                  model.description, model.encoder, model.calibration,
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
