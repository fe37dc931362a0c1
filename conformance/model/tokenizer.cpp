#include "conformance/model/tokenizer.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <utf8proc.h>

#include "conformance/core/errors.h"

namespace cuinfer::harness {
namespace {

using CodePoint = utf8proc_int32_t;

constexpr int64_t kLongestWord = 100;  // code points; a longer word is unknown

// Takes one code point off the front. Negative for bytes that are not UTF-8.
CodePoint take_code_point(std::string_view& text) {
  CodePoint point = -1;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       std::ssize(text), &point);
  text.remove_prefix(length > 0 ? length : 1);
  return point;
}

void append_utf8(std::string& text, CodePoint point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(point, bytes.data()));
}

bool starts_code_point(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

bool in_categories(CodePoint point, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(point);
  return category >= first && category <= last;
}

bool is_word_break(CodePoint point) {
  return point == '\t' || point == '\n' || point == '\r' ||
         in_categories(point, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

// Control, format and private-use characters, and the replacement character.
bool is_dropped(CodePoint point) {
  return point == 0xFFFD || in_categories(point, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

// ASCII's symbols, such as $ and ^, count too.
bool is_punctuation(CodePoint point) {
  return in_categories(point, UTF8PROC_CATEGORY_PC,
                       point < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

// Kana and Hangul are not among these: they form words like any alphabet.
bool is_ideograph(CodePoint point) {
  constexpr std::pair<CodePoint, CodePoint> kBlocks[] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},
                                                         {0xF900, 0xFAFF},   {0x20000, 0x2A6DF},
                                                         {0x2A700, 0x2CEAF}, {0x2F800, 0x2FA1F}};
  return std::ranges::any_of(
      kBlocks, [&](const auto& block) { return point >= block.first && point <= block.second; });
}

std::vector<CodePoint> without_accents(CodePoint point) {
  std::vector<CodePoint> parts(8);  // a canonical decomposition has at most four
  int unused_state = 0;
  parts.resize(utf8proc_decompose_char(point, parts.data(), std::ssize(parts), UTF8PROC_DECOMPOSE,
                                       &unused_state));
  std::erase_if(parts,
                [](CodePoint part) { return utf8proc_category(part) == UTF8PROC_CATEGORY_MN; });
  return parts;
}

// The normalised words of a text. Each punctuation mark is a word. Some words may be empty.
std::vector<std::string> split_words(std::string_view text, const TokenizerOptions& options) {
  constexpr CodePoint kDottedCapitalI = 0x130;  // the only letter whose lower case is two
  constexpr CodePoint kDotAbove = 0x307;
  std::vector<std::string> words(1);
  while (!text.empty()) {
    const CodePoint point = take_code_point(text);
    if (is_word_break(point)) {
      words.emplace_back();
      continue;
    }
    if (point < 0 || is_dropped(point)) continue;
    for (const CodePoint part :
         options.strip_accents ? without_accents(point) : std::vector{point}) {
      const bool alone = is_punctuation(part) || (options.split_ideographs && is_ideograph(point));
      if (alone) words.emplace_back();
      append_utf8(words.back(), options.lower_case ? utf8proc_tolower(part) : part);
      if (options.lower_case && part == kDottedCapitalI) append_utf8(words.back(), kDotAbove);
      if (alone) words.emplace_back();
    }
  }
  return words;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (take_code_point(text) < 0) return false;
  }
  return true;
}

Tokenizer::Tokenizer(std::string_view vocabulary, TokenizerOptions options)
    : options_(std::move(options)) {
  while (!vocabulary.empty()) {
    std::string_view piece = vocabulary.substr(0, vocabulary.find('\n'));
    vocabulary.remove_prefix(std::min(piece.size() + 1, vocabulary.size()));
    if (piece.ends_with('\r')) piece.remove_suffix(1);
    ids_[std::string(piece)] = size_++;
  }
  const auto id_of = [&](const std::string& token) {
    if (!ids_.contains(token)) throw UsageError(fmt::format("has no {} token", token));
    return ids_[token];
  };
  special_ = {.unknown = id_of(options_.unknown),
              .start = id_of(options_.start),
              .separator = id_of(options_.separator),
              .padding = id_of(options_.padding)};
  for (const auto& token : {options_.unknown, options_.start, options_.separator, options_.mask}) {
    if (!token.empty() && ids_.contains(token)) literals_.push_back(token);
  }
}

std::vector<int32_t> Tokenizer::encode(std::string_view text) const {
  std::vector<int32_t> ids;
  const auto append_words = [&](std::string_view plain) {
    for (const std::string& word : split_words(plain, options_)) append_pieces(word, ids);
  };
  size_t plain_start = 0;
  for (size_t at = 0; at < text.size();) {
    const auto literal = std::ranges::find_if(
        literals_, [&](const std::string& token) { return text.substr(at).starts_with(token); });
    if (literal == literals_.end()) {
      ++at;
      continue;
    }
    append_words(text.substr(plain_start, at - plain_start));
    ids.push_back(ids_.at(*literal));
    at += literal->size();
    plain_start = at;
  }
  append_words(text.substr(plain_start));
  return ids;
}

// Takes the longest known piece again and again. If none fits, the whole word is unknown.
void Tokenizer::append_pieces(std::string_view word, std::vector<int32_t>& ids) const {
  const size_t before = ids.size();
  bool known = std::ranges::count_if(word, starts_code_point) <= kLongestWord;
  for (std::string prefix; known && !word.empty(); prefix = "##") {
    known = false;
    for (size_t length = word.size(); length > 0 && !known; --length) {
      if (length < word.size() && !starts_code_point(word[length])) continue;
      const auto piece = ids_.find(prefix + std::string(word.substr(0, length)));
      if (piece == ids_.end()) continue;
      ids.push_back(piece->second);
      word.remove_prefix(length);
      known = true;
    }
  }
  if (!known) {
    ids.resize(before);
    ids.push_back(special_.unknown);
  }
}

}  // namespace cuinfer::harness
