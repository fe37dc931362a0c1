// `conformance --model`: a real BERT, calibrated and run in int8 by the library.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "conformance/core/backend.h"
#include "reports/results.h"

namespace cuinfer::harness {

// An empty string or a zero stands for a flag that was not given.
struct ModelFlags {
  std::string folder;  // config.json, vocab.txt and safetensors
  std::string text;    // to evaluate on
  std::string calibration_text;
  std::string save_calibration;
  std::string load_calibration;
  bool call_sequence = false;  // in place of the fused encoder
  double min_cosine = 0;
  double min_tags = 0;
  double min_entities = 0;
};

struct ModelRequest {
  ModelFlags flags;
  std::string implementation;  // forced on the calls that have one of this name
  std::string reproduce;       // the command that repeats this run
  std::function<void(const std::string& line)> progress;  // may be empty
};

// Sets results.model and appends to results.notes and results.cases: a case for each batch of
// sentences, which passes if every stage agrees with the int8 reference. The verdict applies the
// minimums. Throws UsageError for a file or a library that cannot be used, and MissingSymbol.
void run_model(const ModelRequest& request, Device& device, reports::Results& results);

// The files that a run may read, so that no output replaces one.
std::vector<std::string> model_inputs(const ModelFlags& flags);

// The layers as a table for the terminal, ending in a newline.
std::string model_table(const reports::ModelResult& model);

}  // namespace cuinfer::harness
