#include "conformance/model/calibration_file.h"

#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "conformance/core/text.h"
#include "conformance/model/input_file.h"
#include "conformance/suite/json_input.h"
#include "conformance/suite/limits.h"
#include "reports/files.h"
#include "reports/json_writer.h"

namespace cuinfer::harness {
namespace {

std::string layer_json(const LayerCalibration& layer) {
  std::vector<std::string> ranges;
  ranges.reserve(kRangeKeys.size());
  for (size_t i = 0; i < kRangeKeys.size(); ++i) {
    ranges.push_back(
        fmt::format(R"("{}":{})", kRangeKeys[i], layer.ranges.*reference::kBertRanges[i]));
  }
  reports::ObjectWriter writer(",\n ");
  writer.add("feature_zero", std::to_string(layer.feature_zero));
  writer.add("ranges", "{" + join(ranges, ",") + "}");
  for (int i = 0; i < kBertProducts; ++i) {
    const ProductCalibration& product = layer.products[i];
    writer.add(kProductKeys[i],
               fmt::format("{{\"steps\":[{}],\n  \"bias_shifts\":[{}]}}",
                           fmt::join(product.steps, ","), fmt::join(product.bias_shifts, ",")));
  }
  return writer.text();
}

ProductCalibration read_product(const JsonInput& json) {
  json.allow_keys({"steps", "bias_shifts"});
  ProductCalibration product;
  json.at("steps").for_each_item([&](const JsonInput& step) {
    if (product.steps.emplace_back(step.real()) <= 0) step.fail("a step must be positive");
  });
  json.at("bias_shifts").for_each_item([&](const JsonInput& shift) {
    product.bias_shifts.push_back(shift.real());
  });
  return product;
}

LayerCalibration read_layer(const JsonInput& json) {
  std::vector<std::string> keys = {"feature_zero", "ranges"};
  keys.insert(keys.end(), kProductKeys.begin(), kProductKeys.end());
  json.allow_keys(keys);
  LayerCalibration layer;
  layer.feature_zero = static_cast<int>(json.at("feature_zero").integer_within(-128, 127));
  const JsonInput ranges = json.at("ranges");
  ranges.allow_keys({kRangeKeys.begin(), kRangeKeys.end()});
  for (size_t i = 0; i < kRangeKeys.size(); ++i) {
    const JsonInput range = ranges.at(kRangeKeys[i]);
    if (range.real() < 0) range.fail("a range must be 0 or more");
    layer.ranges.*reference::kBertRanges[i] = range.real();
  }
  for (int i = 0; i < kBertProducts; ++i)
    layer.products[i] = read_product(json.at(kProductKeys[i]));
  return layer;
}

}  // namespace

std::string calibration_json(const Calibration& calibration) {
  std::vector<std::string> layers;
  layers.reserve(calibration.layers.size());
  for (const LayerCalibration& layer : calibration.layers) layers.push_back(layer_json(layer));
  reports::ObjectWriter writer(",\n");
  writer("format_version", 1);
  writer("model_fingerprint", calibration.model, reports::Field::required);
  writer("text", calibration.text, reports::Field::required);
  writer("tokens", calibration.tokens, reports::Field::required);
  writer.add("layers", "[\n" + join(layers, ",\n") + "]");
  return writer.text() + "\n";
}

void save_calibration(const std::string& path, const Calibration& calibration) {
  reports::replace_file(path, calibration_json(calibration));
}

Calibration parse_calibration(std::string json, const std::string& path) {
  const JsonInput root =
      JsonInput::parse(std::move(json), path, {"model_fingerprint", "text", "tokens", "layers"});
  const JsonInput fingerprint = root.at("model_fingerprint");
  Calibration calibration{.model = fingerprint.text(),
                          .text = root.at("text").text(),
                          .tokens = root.at("tokens").positive_integer()};
  if (calibration.model.size() != 16 ||
      calibration.model.find_first_not_of("0123456789abcdef") != std::string::npos) {
    fingerprint.fail("must be 16 hexadecimal digits in lower case");
  }
  root.at("layers").for_each_item(
      [&](const JsonInput& layer) { calibration.layers.push_back(read_layer(layer)); });
  return calibration;
}

Calibration load_calibration(const std::string& path, const reference::BertModel& model) {
  Calibration calibration = parse_calibration(reports::read_file(path, kLargestInputFile), path);
  if (const std::string fingerprint = fingerprint_of(model); calibration.model != fingerprint) {
    reject_file(path, fmt::format("is the calibration of another model: it has the fingerprint {}, "
                                  "and this model has {}",
                                  calibration.model, fingerprint));
  }
  const auto require_size = [&](const std::string& list, size_t size, size_t wanted) {
    if (size == wanted) return;
    reject_file(path,
                fmt::format("{} has the length {}, but the model needs {}", list, size, wanted));
  };
  require_size("layers", calibration.layers.size(), model.layers.size());
  for (size_t layer = 0; layer < model.layers.size(); ++layer) {
    for (int i = 0; i < kBertProducts; ++i) {
      const reference::BertDense& dense = dense_of(model.layers[layer], i);
      const ProductCalibration& product = calibration.layers[layer].products[i];
      const std::string place = fmt::format("layers[{}].{}.", layer, kProductKeys[i]);
      require_size(place + "steps", product.steps.size(), dense.weight.size() / dense.bias.size());
      require_size(place + "bias_shifts", product.bias_shifts.size(), dense.bias.size());
    }
  }
  return calibration;
}

}  // namespace cuinfer::harness
