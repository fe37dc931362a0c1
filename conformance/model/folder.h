// A BERT folder as Hugging Face Transformers saves it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include <cuinfer_reference/bert_model.h>

#include "conformance/model/tokenizer.h"

namespace cuinfer::harness {

// The head of a BertForTokenClassification.
struct TagHead {
  reference::BertDense dense;
  std::optional<int64_t> outside;  // the tag "O", of tokens that are in no entity
};

struct BertFolder {
  reference::BertModel model;
  Tokenizer tokenizer;
  int64_t longest = 0;       // tokens in a sentence
  std::string stored_types;  // such as "fp16"
  std::optional<TagHead> tag_head;
};

// Throws UsageError, naming the file at fault, for anything but a complete and consistent BERT.
BertFolder read_bert_folder(const std::filesystem::path& folder);

}  // namespace cuinfer::harness
