// BERT's WordPiece tokeniser.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace cuinfer::harness {

// The defaults are those of a folder without tokenizer_config.json.
struct TokenizerOptions {
  bool lower_case = true;
  bool strip_accents = true;
  bool split_ideographs = true;  // each CJK ideograph is a word
  std::string unknown = "[UNK]";
  std::string start = "[CLS]";
  std::string separator = "[SEP]";
  std::string padding = "[PAD]";
  std::string mask = "[MASK]";  // the only one that the vocabulary may lack
};

struct SpecialTokens {
  int32_t unknown = 0;
  int32_t start = 0;
  int32_t separator = 0;
  int32_t padding = 0;
};

bool is_utf8(std::string_view text);

class Tokenizer {
 public:
  // `vocabulary` is the text of vocab.txt. Throws UsageError if it lacks a special token.
  Tokenizer(std::string_view vocabulary, TokenizerOptions options);

  // The pieces of valid UTF-8, with no start or separator added. A special token that the text
  // spells out is that token, except for padding, which the encoder would mask.
  std::vector<int32_t> encode(std::string_view text) const;

  const SpecialTokens& special() const { return special_; }
  int64_t size() const { return size_; }

 private:
  void append_pieces(std::string_view word, std::vector<int32_t>& ids) const;

  TokenizerOptions options_;
  std::unordered_map<std::string, int32_t> ids_;
  std::vector<std::string> literals_;  // the special tokens that are looked for in text
  SpecialTokens special_;
  int32_t size_ = 0;
};

}  // namespace cuinfer::harness
