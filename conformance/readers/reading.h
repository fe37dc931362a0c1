// What must hold for any bytes that a user hands to one of our readers. The property tests and the
// fuzzer share it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "reports/results.h"

namespace cuinfer::harness {

enum class Format { suite, known_failures, results, safetensors, npy, calibration };

inline constexpr std::array kFormats = {Format::suite,   Format::known_failures,
                                        Format::results, Format::safetensors,
                                        Format::npy,     Format::calibration};

// Reads `file`, which holds `bytes`, and returns whether the reader took it. Throws logic_error if
// a complaint is unfit to show, or if what was read is not what writing it out and reading it again
// gives. Lets through any exception but UsageError.
bool check_reading(Format format, const std::string& file, std::string_view bytes);

// A small valid file that uses all of its format.
std::string sample_file(Format format);

// Every field is drawn, and holds no more digits than the results file keeps.
reports::Results random_results(uint64_t seed);

// A safetensors file from its two parts.
std::string safetensors_file(const std::string& header, std::string_view data);

}  // namespace cuinfer::harness
