// A calibration as JSON: configs/schemas/calibration.schema.json.
#pragma once

#include <array>
#include <string>

#include "conformance/model/calibration.h"

namespace cuinfer::harness {

inline constexpr std::array<const char*, kBertProducts> kProductKeys = {"qkv", "projection", "up",
                                                                        "down"};
// In the order of reference::kBertRanges.
inline constexpr std::array<const char*, std::size(reference::kBertRanges)> kRangeKeys = {
    "input",      "qkv",    "heads", "logits", "probabilities", "context",
    "projection", "middle", "up",    "gelu",   "down"};

// Every number reads back with the same bits.
std::string calibration_json(const Calibration& calibration);
// Leaves the whole file or the old one. Throws as reports::replace_file does.
void save_calibration(const std::string& path, const Calibration& calibration);

// These throw UsageError, naming the file. The second also refuses another model's calibration.
Calibration parse_calibration(std::string json, const std::string& path);
Calibration load_calibration(const std::string& path, const reference::BertModel& model);

}  // namespace cuinfer::harness
