#include "conformance/readers/reading.h"

#include <cmath>
#include <stdexcept>

#include "conformance/core/errors.h"
#include "conformance/core/npy.h"
#include "conformance/core/text.h"
#include "conformance/model/calibration_file.h"
#include "conformance/model/safetensors.h"
#include "conformance/suite/case_list.h"
#include "conformance/suite/known_failures.h"
#include "reports/results_file.h"

namespace cuinfer::harness {
namespace {

// A sweep of two million cases is valid, and would take the time of thousands of other inputs.
constexpr int64_t kMostCasesRead = 200;

void insist(bool holds, const char* rule, std::string_view subject = "") {
  if (!holds) throw std::logic_error(rule + (": " + printable(subject)));
}

// A complaint about what was just accepted is no fault of the user's.
template <typename Action>
auto read_again(const Action& action) {
  try {
    return action();
  } catch (const UsageError& error) {
    throw std::logic_error(std::string("what was read cannot be read again: ") + error.what());
  }
}

void check_id(const std::string& id) {
  insist(read_again([&] { return parse_case(id).id(); }) == id, "an id reads back", id);
  insist(printable(id) == id, "an id is safe to print", id);
}

void check_suite_file(const std::string& file) {
  CaseList cases;
  const Suite suite = read_suite(file, {.most_cases = kMostCasesRead}, cases);
  insist(printable(suite.name) == suite.name, "a name is safe to print", suite.name);
  cases.for_each([](const SuiteCase& entry, int64_t /*number*/) {
    check_id(entry.id);
    insist(printable(entry.label) == entry.label, "a label is safe to print", entry.label);
  });
}

void check_known_failures_file(const std::string& file) {
  for (const auto& [id, reason] : read_known_failures(file, "cuda")) {
    check_id(id);
    insist(printable(reason) == reason, "a reason is safe to print", reason);
  }
}

void check_results_file(const std::string& file, std::string_view bytes) {
  const std::string written = reports::results_json(reports::parse_results(bytes, file));
  const reports::Results again = read_again([&] { return reports::parse_results(written, file); });
  insist(reports::results_json(again) == written, "results read back", written);
}

void check_safetensors_file(const std::string& file, std::string_view bytes) {
  for (const auto& [name, tensor] : list_safetensors_file(file)) {
    const bool inside =
        tensor.offset <= bytes.size() && tensor.bytes <= bytes.size() - tensor.offset;
    insist(inside || tensor.bytes == 0, "a tensor lies inside its file", name);
    uint64_t elements = 1;
    for (const int64_t size : tensor.shape) elements *= size;
    insist(tensor.read().size() == elements, "a tensor has the elements of its shape", name);
  }
}

void check_npy_file(std::string_view bytes) {
  const NpyArray array = parse_npy(bytes);
  insist(array.elements() >= 0 && array.elements() <= std::ssize(bytes),
         "an array lies inside its file");
  std::vector<double> values(array.elements());
  array.read(0, values);
}

void check_calibration_file(const std::string& file, std::string_view bytes) {
  const Calibration calibration = parse_calibration(std::string(bytes), file);
  for (const LayerCalibration& layer : calibration.layers) {
    for (const ProductCalibration& product : layer.products) {
      for (const float step : product.steps) {
        insist(step > 0 && std::isfinite(step), "a step is positive and finite");
      }
    }
  }
  const std::string written = calibration_json(calibration);
  insist(read_again([&] { return parse_calibration(written, file); }) == calibration,
         "a calibration reads back", written);
}

}  // namespace

bool check_reading(Format format, const std::string& file, std::string_view bytes) {
  try {
    if (format == Format::suite) check_suite_file(file);
    if (format == Format::known_failures) check_known_failures_file(file);
    if (format == Format::results) check_results_file(file, bytes);
    if (format == Format::safetensors) check_safetensors_file(file, bytes);
    if (format == Format::npy) check_npy_file(bytes);
    if (format == Format::calibration) check_calibration_file(file, bytes);
    return true;
  } catch (const UsageError& error) {
    const std::string_view complaint = error.what();
    insist(printable(complaint) == complaint, "a complaint is one line and safe to print",
           complaint);
    // The .npy parser is given no name.
    insist(format == Format::npy || complaint.starts_with(file), "a complaint names the file",
           complaint);
    if (format == Format::suite || format == Format::known_failures ||
        format == Format::calibration) {
      insist(complaint.starts_with(file + ": line "), "a complaint names the line", complaint);
    }
    return false;
  }
}

}  // namespace cuinfer::harness
