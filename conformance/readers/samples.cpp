// Valid files of each format, for tests to damage and the fuzzer to start from.
#include <cmath>
#include <limits>

#include "conformance/core/fill.h"
#include "conformance/core/npy.h"
#include "conformance/readers/reading.h"
#include "reports/fields.h"
#include "reports/results_file.h"

namespace cuinfer::harness {
namespace {

constexpr std::string_view kSampleSuite = R"(// All that a suite can hold.
{"$schema": "suite.schema.json", "format_version": 1, "name": "caf\u00e9", "description": "a\nb",
 "include": [], "perf": "bert_int8_perf", "cases": [
  {"op": "Layer_Norm", "label": "rows", "tier": "full", "cache": "cold", /* fixed */
   "set": {"hidden": 8.0, "type": "Half", "epsilon": "nan", "null": "bias", "inputs": ""},
   "sweep": {"tokens": [1, 3e1]}},
  {"op": "gemm", "combine": "pairwise", "set": {"batch": 2, "stride_a": "odd", "ldc_pad": 1},
   "sweep": {"m": [1, 2], "n,k": [[3, 4], [5, 6]], "alpha": [-0.5, "calibrated"]}},
  {"op": "softmax_i8", "combine": "zip", "sweep": {"batch": [1], "heads": [2], "seq_len": [3]}},
  {"op": "bias_gelu_i8", "combine": "random", "draws": 2,
   "sweep": {"tokens": [1, 2], "features": [32, 64], "bias": [true, false]}}]}
)";

constexpr std::string_view kSampleKnownFailures = R"({"format_version": 1, "known_failures": [
  {"case": "gemm m=1 N=2 k=3 a_type=fp16 alpha=1e-3 inputs=a%20b", "reason": "it\nrounds"},
  {"case": "layer_norm tokens=1 hidden=8 inputs='a b'", "reason": "r", "backend": "emulated"}]}
)";

constexpr std::string_view kSampleCalibration = R"({"format_version": 1,
"model_fingerprint": "0123456789abcdef", "text": "caf\u00e9.txt", "tokens": 12, "layers": [
 {"feature_zero": -108, "ranges": {"input": 1, "qkv": 2.5, "heads": 3, "logits": 4e1,
   "probabilities": 1, "context": 0, "projection": 6, "middle": 7, "up": 8, "gelu": 9, "down": 10},
  "qkv": {"steps": [0.25, 1e-40], "bias_shifts": [0, -0.0, 3.4e38]},
  "projection": {"steps": [0.1], "bias_shifts": [-0.001]},
  "up": {"steps": [2], "bias_shifts": []}, "down": {"steps": [], "bias_shifts": [1]}}]}
)";

constexpr const char* kSampleHeader = R"({"__metadata__": {"format": "pt"},
"a": {"dtype": "F32", "shape": [2, 2], "data_offsets": [0, 16]},
"b": {"dtype": "BF16", "shape": [], "data_offsets": [16, 18]},
"c": {"dtype": "F16", "shape": [3, 0], "data_offsets": [18, 18]}})";

class FieldDrawer {
 public:
  FieldDrawer(uint64_t seed, int fewest, int most) : random_(seed), fewest_(fewest), most_(most) {}

  template <class T>
  void operator()(const char* /*key*/, T& value, reports::Field /*field*/ = {}) {
    draw(value);
  }

  template <class T>
  void draw(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = random_.bits() % 2 == 0;
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(random_.bits() >> random_.integer(0, 63));
    } else if constexpr (std::is_floating_point_v<T>) {
      constexpr T kEndless = std::numeric_limits<T>::infinity();
      const T plain = static_cast<T>(random_.integer(-9999, 9999)) / 4;
      value = pick(std::array<T, 7>{plain, plain, 0, -T{0}, kEndless, -kEndless, NAN});
    } else if constexpr (std::is_same_v<T, reports::State>) {
      value = pick(reports::kStates);
    } else if constexpr (std::is_same_v<T, reports::Change>) {
      value = pick(reports::kChanges);
    } else if constexpr (std::is_same_v<T, std::string>) {
      constexpr std::array kPieces = {"gemm m=3", "\"", "\\", "\n", "\x1B", "\u00E9", "{id}", "0"};
      for (int64_t i = random_.integer(0, 3); i > 0; --i) value += pick(kPieces);
    } else {
      reports::visit_fields(value, *this);
      mend(value);
    }
  }

  template <class T>
  void draw(std::optional<T>& value) {
    if (random_.integer(fewest_, most_) > 0) draw(value.emplace());
  }

  template <class T>
  void draw(std::vector<T>& values) {
    values.resize(random_.integer(fewest_, most_));
    for (T& value : values) draw(value);
  }

 private:
  template <class T, size_t kCount>
  T pick(const std::array<T, kCount>& choices) {
    return choices[random_.bits() % kCount];
  }

  // For fields that depend on one another, or that visit_fields() leaves out.
  void mend(const auto& /*value*/) {}
  static void mend(reports::ErrorMap& map) {
    map.rows = 1;
    map.columns = static_cast<int>(map.wrong_share.size());
  }
  void mend(reports::Shard& shard) {
    shard.count = static_cast<int>(random_.integer(1, 9));
    shard.index = static_cast<int>(random_.integer(1, shard.count));
  }
  void mend(reports::CaseResult& result) {
    result.reproduce = "conformance --case '" + result.id + "'";
    if (random_.bits() % 4 == 0) draw(result.reproduce);
  }
  void mend(reports::Results& results) { draw(results.cases); }

  Random random_;
  int fewest_;  // items in a list
  int most_;
};

reports::Results draw_results(FieldDrawer drawer) {
  reports::Results results;
  drawer.draw(results);
  return results;
}

std::string sample_npy() {
  HostTensor tensor({.name = "x", .type = Type::f16, .axes = dense({{"row", 2}, {"column", 3}})});
  tensor.write(0, std::array{1.0, 2.0, 3.0, 4.0, 5.0, 6.0});
  return format_npy(tensor);
}

}  // namespace

reports::Results random_results(uint64_t seed) { return draw_results({seed, 0, 4}); }

std::string safetensors_file(const std::string& header, std::string_view data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length)
      .append(header)
      .append(data);
}

std::string sample_file(Format format) {
  switch (format) {
    case Format::suite:
      return std::string(kSampleSuite);
    case Format::known_failures:
      return std::string(kSampleKnownFailures);
    case Format::results:
      return reports::results_json(draw_results({0, 1, 1}));
    case Format::safetensors:
      return safetensors_file(kSampleHeader, std::string(18, '<'));
    case Format::npy:
      return sample_npy();
    case Format::calibration:
      return std::string(kSampleCalibration);
  }
  return {};
}

}  // namespace cuinfer::harness
