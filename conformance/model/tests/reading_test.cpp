// Model folders, the tokeniser and text files.
#include <cmath>
#include <functional>

#include <gtest/gtest.h>

#include "conformance/core/errors.h"
#include "conformance/model/folder.h"
#include "conformance/model/tests/tiny_model.h"
#include "conformance/model/text.h"

namespace cuinfer::harness {
namespace {

using Ids = std::vector<int32_t>;
using reference::Type;

void expect_refusal(const std::function<void()>& action, const std::string& words) {
  try {
    action();
    ADD_FAILURE() << "accepted, where the message should say: " << words;
  } catch (const UsageError& error) {
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

void expect_refusal(const TinyModel& tiny, const std::string& words) {
  expect_refusal([&] { read_bert_folder(tiny.folder()); }, words);
}

std::vector<float> output_of(const TinyModel& tiny, int shards = 1) {
  const reference::BertSentence sentences[] = {{.tokens = {2, 5, 6, 8, 3}}};
  return reference::run_bert(read_bert_folder(tiny.write(shards)).model, sentences).states.back();
}

TEST(Folder, StacksQueryKeyAndValueAndKeepsSegmentsApart) {
  TinyModel tiny;
  const BertFolder folder = read_bert_folder(tiny.write());
  EXPECT_EQ(folder.longest, 10);
  EXPECT_EQ(folder.stored_types, "fp32");
  EXPECT_EQ(folder.model.layers.at(1).qkv.weight.at(2 * 32 * 32 + 5),
            tiny.tensors["encoder.layer.1.attention.self.value.weight"].values[5]);
  EXPECT_EQ(folder.model.token_embeddings.at(3 * 32 + 7),
            tiny.tensors["embeddings.word_embeddings.weight"].values[3 * 32 + 7]);
  EXPECT_EQ(folder.model.segment_embeddings.at(32 + 7),
            tiny.tensors["embeddings.token_type_embeddings.weight"].values[32 + 7]);
}

TEST(Folder, ReadsTheHeadOfATokenClassifierAlone) {
  TinyModel tiny;
  tiny.add_tag_head();
  const TagHead head = read_bert_folder(tiny.write()).tag_head.value();
  EXPECT_EQ(head.outside, 1);
  EXPECT_EQ(head.dense.weight.at(40), tiny.tensors["classifier.weight"].values[40]);
  tiny.config["id2label"] = R"({"0": "NOUN", "1": "VERB", "2": "OTHER"})";
  EXPECT_FALSE(read_bert_folder(tiny.write()).tag_head.value().outside);
  tiny.config["id2label"] = R"({"0": "B", "1": "O", "7": "I"})";
  tiny.write();
  expect_refusal(tiny, "a string for each number from 0");
  tiny.config["id2label"] = R"({"0": "B", "1": "O"})";
  tiny.write();
  expect_refusal(tiny, "is [3, 32], but config.json makes it [2, 32]");
  tiny.config["architectures"] = R"(["BertForSequenceClassification"])";
  EXPECT_FALSE(read_bert_folder(tiny.write()).tag_head);
}

TEST(Folder, EveryTypeAndShardingGivesTheSameModel) {
  const std::vector<float> expected = output_of(TinyModel());
  for (const Type type : {Type::f32, Type::f16, Type::bf16}) {
    for (const int shards : {1, 3}) {
      TinyModel tiny;
      tiny.type = type;
      EXPECT_EQ(output_of(tiny, shards), expected) << name_of(type) << " in " << shards;
    }
  }
}

TEST(Folder, ReadsPrefixedNamesGammaAndBetaAndIgnoresHeads) {
  TinyModel plain;
  TinyModel old;
  old.tensors = {{"cls.predictions.bias", {{1}, {0}}}};
  for (const auto& [name, tensor] : plain.tensors) {
    const std::string owner = name.substr(0, name.rfind('.'));
    const char* greek = name.ends_with("weight") ? ".gamma" : ".beta";
    old.tensors["bert." + (owner.ends_with("LayerNorm") ? owner + greek : name)] = tensor;
  }
  EXPECT_EQ(output_of(old), output_of(plain));
}

TEST(Folder, FollowsBothConfigs) {
  TinyModel tiny;
  tiny.config["hidden_act"] = R"("gelu_new")";
  tiny.config["layer_norm_eps"] = "1e-5";
  tiny.write_file("tokenizer_config.json", R"({"do_lower_case": false, "strip_accents": null,
      "model_max_length": 6, "unk_token": {"content": "a"}})");
  const BertFolder folder = read_bert_folder(tiny.write());
  EXPECT_TRUE(folder.model.tanh_gelu);
  EXPECT_EQ(folder.model.epsilon, 1e-5);
  EXPECT_EQ(folder.longest, 6);
  EXPECT_EQ(folder.tokenizer.encode("The the"), (Ids{0, 5}));
}

TEST(Folder, RefusesABadConfig) {
  const std::string cases[][3] = {
      {"model_type", R"("roberta")", R"(model_type is "roberta")"},
      {"hidden_act", R"("relu")", R"(hidden_act is "relu")"},
      {"position_embedding_type", R"("relative_key")", "relative_key"},
      {"is_decoder", "true", "describes a decoder"},
      {"hidden_size", "null", "has no hidden_size"},
      {"hidden_size", R"("32")", "must be a whole number"},
      {"hidden_size", "32,", "bad JSON"},
      {"hidden_size", std::string(100, '['), "nested too deeply"},
      {"hidden_size", "64", "is [16, 32], but config.json makes it [16, 64]"},
      {"num_attention_heads", "0", "must be a whole number"},
      {"num_attention_heads", "5", "not a multiple"},
      {"num_hidden_layers", "1", "the weights have more"},
      {"num_hidden_layers", "2000000000", "lack encoder.layer.2."},
      {"layer_norm_eps", "-1", "0 or more"},
      {"vocab_size", "12", "has 14 tokens"},
      {"max_position_embeddings", "2", "no room"}};
  for (const auto& [key, value, words] : cases) {
    TinyModel tiny;
    tiny.config[key] = value;
    tiny.write();
    expect_refusal(tiny, words);
  }
}

TEST(Folder, RefusesMissingFiles) {
  for (const char* file : {"config.json", "vocab.txt", "model.safetensors"}) {
    TinyModel tiny;
    std::filesystem::remove(tiny.write() / file);
    expect_refusal(tiny, file);
  }
  TinyModel tiny;
  std::filesystem::remove(tiny.write(2) / "part-1.safetensors");
  expect_refusal(tiny, "part-1.safetensors: cannot be read");
  tiny.write_file("model.safetensors.index.json", R"({"weight_map": {"a": "../b"}})");
  expect_refusal(tiny, "not a file in this folder");
  expect_refusal([&] { read_bert_folder(tiny.folder() / "config.json"); }, "is not a folder");
}

TEST(Folder, RefusesTruncatedWeights) {
  TinyModel tiny;
  const std::filesystem::path file = tiny.write() / "model.safetensors";
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
  expect_refusal(tiny, "is truncated: it has");
  std::filesystem::resize_file(file, 100);
  expect_refusal(tiny, "truncated inside its header");
  std::filesystem::resize_file(file, 0);
  expect_refusal(tiny, "too short");
}

TEST(Folder, RefusesBadSafetensors) {
  const auto file = [](const std::string& entries) {
    return safetensors_bytes("{" + entries + "}", std::string(16, '\0'));
  };
  const auto entry = [](const char* name, const char* shape, const char* offsets) {
    return std::string(R"(")") + name + R"(": {"dtype": "F32", "shape": )" + shape +
           R"(, "data_offsets": )" + offsets + "}";
  };
  const std::string cases[][2] = {
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {"<!DOCTYPE html>", "not a safetensors file"},
      {file(R"("a": 1)"), "lacks a valid"},
      {file(entry("a", "[-1]", "[0, 4]")), "lacks a valid"},
      {file(entry("a", "[3]", "[0, 8]")), "does not fit"},
      {file(entry("a", "[1]", "[8, 4]")), "does not fit"},
      {file(entry("a", "[4294967296, 4294967296]", "[0, 0]")), "does not fit"},
      {file(entry("a", "[2]", "[0, 8]") + "," + entry("b", "[2]", "[4, 12]")), "overlaps"}};
  for (const auto& [bytes, words] : cases) {
    TinyModel tiny;
    tiny.write();
    tiny.write_file("model.safetensors", bytes);
    expect_refusal(tiny, words);
  }
}

TEST(Folder, RefusesUnusableWeightsAndVocabulary) {
  TinyModel tiny;
  tiny.tensors["encoder.layer.1.output.dense.bias"].values[3] = NAN;
  tiny.write();
  expect_refusal(tiny, "holds nan at element 3");
  tiny.type = Type::i8;
  tiny.write();
  expect_refusal(tiny, "must be F32, F16 or BF16");
  tiny.write_file("vocab.txt", "[UNK]\n[SEP]\n[PAD]\n");
  expect_refusal(tiny, "vocab.txt: has no [CLS] token");
}

// The pieces of `text`, with a space after each.
std::string pieces_of(const std::string& text, const TokenizerOptions& options = {}) {
  const std::vector<std::string> pieces{
      "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "un", "una", "##ff", "##able", "##a", "cafe",
      "café",  "Cafe",  "Café",  "$",     "—",      "[",  "]",   "pad",  "中",     "文",  "##文"};
  std::string vocabulary;
  for (const std::string& piece : pieces) vocabulary += piece + "\r\n";
  std::string spelt;
  for (const int32_t id : Tokenizer(vocabulary, options).encode(text)) spelt += pieces[id] + " ";
  return spelt;
}

TEST(Tokenizer, TakesTheLongestPiecesOrGivesUpOnTheWord) {
  EXPECT_EQ(pieces_of("unaffable unable"), "una ##ff ##able [UNK] ");
  EXPECT_TRUE(pieces_of("un" + std::string(98, 'a')).starts_with("una ##a "));
  EXPECT_EQ(pieces_of("un" + std::string(99, 'a')), "[UNK] ");
}

TEST(Tokenizer, FoldsCaseAndAccentsAsTold) {
  EXPECT_EQ(pieces_of("CAFÉ cafe\u0301"), "cafe cafe ");
  EXPECT_EQ(pieces_of("CAFÉ", {.strip_accents = false}), "café ");
  EXPECT_EQ(pieces_of("Café", {.lower_case = false}), "Cafe ");
  EXPECT_EQ(pieces_of("Café", {.lower_case = false, .strip_accents = false}), "Café ");
}

TEST(Tokenizer, SplitsAtSpacesPunctuationAndIdeographs) {
  EXPECT_EQ(pieces_of("un$un—un\u00A0un\tca\u200Bfe"), "un $ un — un un cafe ");
  EXPECT_EQ(pieces_of("中文un"), "中 文 un ");
  EXPECT_EQ(pieces_of("中文", {.split_ideographs = false}), "中 ##文 ");
}

TEST(Tokenizer, KnowsSpecialTokensInTextButNotPadding) {
  EXPECT_EQ(pieces_of("un[MASK] [SEP]un [PAD]"), "un [MASK] [SEP] un [ pad ] ");
}

using Sentences = std::vector<reference::BertSentence>;

TokenizedText text_of(const TinyModel& tiny, std::string_view contents, int64_t longest) {
  BertFolder folder = read_bert_folder(tiny.write());
  folder.longest = longest;
  return read_sentences(tiny.write_file("text", contents), folder);
}

TEST(Text, ATabBetweenWordsMakesAPair) {
  TinyModel tiny;
  EXPECT_EQ(text_of(tiny, "the cat\tsat\ton\n\tcat\t\n\tcat\tdog", 10).sentences,
            (Sentences{{{2, 5, 6, 3, 8, 10, 3}, {0, 0, 0, 0, 1, 1, 1}},
                       {{2, 6, 3}, {}},
                       {{2, 6, 3, 7, 3}, {0, 0, 0, 1, 1}}}));
  EXPECT_EQ(text_of(tiny, "the cat sat on\tthe mat .", 5).sentences,
            (Sentences{{{2, 5, 6, 8, 3}, {}},
                       {{2, 10, 3, 5, 3}, {0, 0, 0, 1, 1}},
                       {{2, 11, 13, 3}, {0, 1, 1, 1}}}));
  tiny.config["type_vocab_size"] = "1";
  tiny.tensors["embeddings.token_type_embeddings.weight"] = {{1, 32}, std::vector<double>(32)};
  EXPECT_EQ(text_of(tiny, "cat\tdog", 10).sentences, (Sentences{{{2, 6, 3, 7, 3}, {}}}));
}

TEST(Text, IsPaddedToItsLongestSentence) {
  const PaddedBatch batch = pad_sentences(Sentences{{{1, 2}, {}}, {{5, 6, 7}, {0, 1, 1}}}, 9);
  EXPECT_EQ(batch.seq_len, 3);
  EXPECT_EQ(batch.tokens, (Ids{1, 2, 9, 5, 6, 7}));
  EXPECT_EQ(batch.segments, (Ids{0, 0, 0, 0, 1, 1}));
  EXPECT_EQ(batch.lengths, (Ids{2, 3}));
}

TEST(Text, HandlesMarksLineEndsBlankAndLongLines) {
  const TokenizedText text =
      text_of(TinyModel(), "\xEF\xBB\xBFthe cats\r\n\r\n \t\nzebra\rthe dog sat on the mat .", 6);
  EXPECT_EQ(
      text.sentences,
      (Sentences{{{2, 5, 6, 12, 3}}, {{2, 1, 3}}, {{2, 5, 7, 8, 10, 3}}, {{2, 5, 11, 13, 3}}}));
  EXPECT_EQ(text.lines, (std::vector<int64_t>{1, 4, 5, 5}));
  EXPECT_EQ(text.tokens, 19);
  EXPECT_EQ(text.blank_lines, 2);
  EXPECT_EQ(text.split_lines, 1);
  EXPECT_EQ(text.unknown_tokens, 1);
}

TEST(Text, RefusesOtherEncodingsAndEmptyFiles) {
  const TinyModel tiny;
  const BertFolder folder = read_bert_folder(tiny.write());
  const std::string cases[][2] = {{"the\ncaf\xE9\n", "line 2 is not UTF-8"},
                                  {"\xFF\xFEt", "is UTF-16"},
                                  {"", "holds no text"},
                                  {"\n \n", "holds no text"}};
  for (const auto& test : cases) {
    expect_refusal([&] { read_sentences(tiny.write_file("text", test[0]), folder); }, test[1]);
  }
  expect_refusal([&] { read_sentences(tiny.folder(), folder); }, "is a folder");
}

}  // namespace
}  // namespace cuinfer::harness
