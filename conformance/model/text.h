// A text file as the sequences that a model is calibrated and run on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "conformance/model/tokenizer.h"

namespace cuinfer::harness {

struct TokenizedText {
  std::vector<std::vector<int32_t>> sentences;  // each between its start and separator tokens
  int64_t tokens = 0;
  int64_t unknown_tokens = 0;
  int64_t blank_lines = 0;  // left out: they give no token
  int64_t split_lines = 0;  // longer than the model allows, so spread over several sentences
};

// Each line of UTF-8, ended by LF, CRLF or CR, is a sentence of at most `longest` tokens, which is
// three or more. Throws UsageError for another encoding, and if there is no token at all.
TokenizedText read_sentences(const std::filesystem::path& file, const Tokenizer& tokenizer,
                             int64_t longest);

}  // namespace cuinfer::harness
