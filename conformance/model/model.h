// `conformance --model`: a real BERT, quantised and run through the public API.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "conformance/core/backend.h"
#include "reports/results.h"

namespace cuinfer::harness {

struct ModelRequest {
  std::filesystem::path folder;  // config.json, vocab.txt and safetensors
  std::filesystem::path text;    // one sentence a line; by default kDefaultModelText
  std::string implementation;    // forced on the calls that have one of this name
  std::string reproduce;         // the command that repeats this run
  std::function<void(const std::string& line)> progress;  // may be empty
};

inline constexpr char kDefaultModelText[] = "text/english.txt";  // under configs/

// Sets results.model and appends to results.notes and results.cases: a case for each batch of
// sentences, which passes if every call agrees with the int8 reference. Drift fails nothing.
// Throws UsageError for a folder or text that cannot be used, and MissingSymbol.
void run_model(const ModelRequest& request, Device& device, reports::Results& results);

// The files of the folder that a run may read, so that no output replaces one. Never throws.
std::vector<std::string> model_files(const std::filesystem::path& folder);

// The layers as a table for the terminal, ending in a newline.
std::string model_table(const reports::ModelResult& model);

}  // namespace cuinfer::harness
