#include "conformance/model/text.h"

#include <algorithm>

#include <fmt/format.h>

#include "conformance/core/paths.h"
#include "conformance/model/input_file.h"

namespace cuinfer::harness {
namespace {

std::string_view take_text_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

struct LineTokens {
  std::vector<int32_t> ids;  // with a separator inside a pair, and none around it
  size_t second = SIZE_MAX;  // where the second part of a pair starts
};

LineTokens encode_line(std::string_view line, const Tokenizer& tokenizer) {
  const size_t tab = std::min(line.find('\t', line.find_first_not_of(" \t")), line.size());
  LineTokens tokens{tokenizer.encode(line.substr(0, tab))};
  const std::vector<int32_t> rest = tokenizer.encode(line.substr(tab));
  if (!tokens.ids.empty() && !rest.empty()) {
    tokens.ids.push_back(tokenizer.special().separator);
    tokens.second = tokens.ids.size();
  }
  tokens.ids.insert(tokens.ids.end(), rest.begin(), rest.end());
  return tokens;
}

// Of the line's tokens from `first` to before `end`.
reference::BertSentence sentence_of(const LineTokens& line, size_t first, size_t end,
                                    const BertFolder& folder) {
  const SpecialTokens& special = folder.tokenizer.special();
  reference::BertSentence sentence{.tokens = {special.start}};
  for (size_t i = first; i < end; ++i) sentence.tokens.push_back(line.ids[i]);
  sentence.tokens.push_back(special.separator);
  if (line.second < end && std::ssize(folder.model.segment_embeddings) > folder.model.hidden) {
    sentence.segments.resize(1 + std::max(line.second, first) - first, 0);
    sentence.segments.resize(sentence.tokens.size(), 1);
  }
  return sentence;
}

}  // namespace

std::filesystem::path default_calibration_text() {
  return config_folder() / "text/calibration.txt";
}
std::filesystem::path default_evaluation_text() { return config_folder() / "text/evaluation.txt"; }

TokenizedText read_sentences(const std::filesystem::path& file, const BertFolder& folder) {
  const std::string contents = read_input(file);
  if (contents.starts_with("\xFF\xFE") || contents.starts_with("\xFE\xFF")) {
    reject_file(file, "is UTF-16; save it as UTF-8");
  }
  const size_t room = folder.longest - 2;
  TokenizedText text;
  int64_t number = 0;
  for (std::string_view rest = contents; !rest.empty();) {
    const std::string_view line = take_text_line(rest);
    ++number;
    if (!is_utf8(line) || line.find('\0') != std::string_view::npos) {
      reject_file(file, fmt::format("line {} is not UTF-8 text", number));
    }
    const LineTokens tokens = encode_line(line, folder.tokenizer);
    const std::vector<int32_t>& ids = tokens.ids;
    text.blank_lines += ids.empty() ? 1 : 0;
    text.split_lines += ids.size() > room ? 1 : 0;
    text.unknown_tokens += std::ranges::count(ids, folder.tokenizer.special().unknown);
    for (size_t first = 0; first < ids.size(); first += room) {
      text.sentences.push_back(
          sentence_of(tokens, first, std::min(first + room, ids.size()), folder));
      text.lines.push_back(number);
      text.tokens += text.sentences.back().size();
    }
  }
  if (text.sentences.empty()) reject_file(file, "holds no text");
  return text;
}

PaddedBatch pad_sentences(std::span<const reference::BertSentence> sentences, int32_t padding) {
  PaddedBatch batch;
  for (const auto& sentence : sentences) batch.seq_len = std::max(batch.seq_len, sentence.size());
  for (const auto& sentence : sentences) {
    batch.lengths.push_back(static_cast<int32_t>(sentence.size()));
    batch.tokens.insert(batch.tokens.end(), sentence.tokens.begin(), sentence.tokens.end());
    batch.segments.insert(batch.segments.end(), sentence.segments.begin(), sentence.segments.end());
    batch.tokens.resize(batch.lengths.size() * batch.seq_len, padding);
    batch.segments.resize(batch.tokens.size(), 0);
  }
  return batch;
}

}  // namespace cuinfer::harness
