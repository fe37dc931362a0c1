// What an int8 encoder needs beside a model's weights, found by running the fp32 model on a text.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <cuinfer_reference/bert_model.h>

namespace cuinfer::harness {

// The products of a layer, in their order.
enum BertProduct { kQkvProduct, kProjectionProduct, kUpProduct, kDownProduct, kBertProducts };

const reference::BertDense& dense_of(const reference::BertLayer& layer, int product);

struct ProductCalibration {
  std::vector<float> steps;  // [inputs]: the fused encoder's inputSteps
  // [outputs]: added to the bias, to cancel the mean error of rounding inputs and weights
  std::vector<float> bias_shifts;

  bool operator==(const ProductCalibration&) const = default;
};

struct LayerCalibration {
  std::array<ProductCalibration, kBertProducts> products;
  int feature_zero = 0;
  reference::BertRanges ranges;  // for the call sequence, which uses nothing else

  bool operator==(const LayerCalibration&) const = default;
};

struct Calibration {
  std::string model;  // its fingerprint
  std::string text;   // a name, for reports
  int64_t tokens = 0;
  std::vector<LayerCalibration> layers;

  bool operator==(const Calibration&) const = default;
};

// Runs the fp32 model twice on one or more sentences. Memory does not grow with their number, and
// the result does not depend on the threads. Throws UsageError if the model overflows fp32.
Calibration calibrate(const reference::BertModel& model,
                      std::span<const reference::BertSentence> sentences, std::string text_name);

// 16 hexadecimal digits from the encoder's sizes and the values of its weights. It tells models
// apart, and is no defence against a forgery.
std::string fingerprint_of(const reference::BertModel& model);

}  // namespace cuinfer::harness
