#include "conformance/model/text.h"

#include <algorithm>
#include <span>

#include <fmt/format.h>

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

}  // namespace

TokenizedText read_sentences(const std::filesystem::path& file, const Tokenizer& tokenizer,
                             int64_t longest) {
  const std::string contents = read_input(file);
  if (contents.starts_with("\xFF\xFE") || contents.starts_with("\xFE\xFF")) {
    reject_file(file, "is UTF-16; save it as UTF-8");
  }
  const SpecialTokens& special = tokenizer.special();
  const size_t room = longest - 2;
  TokenizedText text;
  int64_t number = 0;
  for (std::string_view rest = contents; !rest.empty();) {
    const std::string_view line = take_text_line(rest);
    ++number;
    if (!is_utf8(line) || line.find('\0') != std::string_view::npos) {
      reject_file(file, fmt::format("line {} is not UTF-8 text", number));
    }
    const std::vector<int32_t> ids = tokenizer.encode(line);
    text.blank_lines += ids.empty() ? 1 : 0;
    text.split_lines += ids.size() > room ? 1 : 0;
    text.unknown_tokens += std::ranges::count(ids, special.unknown);
    for (size_t first = 0; first < ids.size(); first += room) {
      const auto part = std::span(ids).subspan(first, std::min(room, ids.size() - first));
      std::vector<int32_t>& sentence = text.sentences.emplace_back(1, special.start);
      sentence.insert(sentence.end(), part.begin(), part.end());
      sentence.push_back(special.separator);
      text.tokens += std::ssize(sentence);
    }
  }
  if (text.sentences.empty()) reject_file(file, "holds no text");
  return text;
}

}  // namespace cuinfer::harness
