// A text file as the sequences that a model is calibrated and run on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "conformance/model/folder.h"

namespace cuinfer::harness {

// The texts that ship in configs/text/.
std::filesystem::path default_calibration_text();
std::filesystem::path default_evaluation_text();

struct TokenizedText {
  std::vector<reference::BertSentence> sentences;  // each between its start and separator tokens
  std::vector<int64_t> lines;                      // of each sentence, from 1
  int64_t tokens = 0;
  int64_t unknown_tokens = 0;
  int64_t blank_lines = 0;  // left out: they give no token
  int64_t split_lines = 0;  // longer than the model allows, so spread over several sentences
};

// Each line of UTF-8, ended by LF, CRLF or CR, is a sentence of at most `folder.longest` tokens. A
// tab between words makes it a pair, whose second part is in segment 1 if the model has one. Throws
// UsageError for another encoding, and if there is no token at all.
TokenizedText read_sentences(const std::filesystem::path& file, const BertFolder& folder);

struct PaddedBatch {
  int64_t seq_len = 0;            // that of the longest sentence
  std::vector<int32_t> tokens;    // [sentences, seq_len]
  std::vector<int32_t> segments;  // likewise
  std::vector<int32_t> lengths;   // [sentences]
};

PaddedBatch pad_sentences(std::span<const reference::BertSentence> sentences, int32_t padding);

}  // namespace cuinfer::harness
