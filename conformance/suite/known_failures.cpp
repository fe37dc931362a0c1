#include "conformance/suite/known_failures.h"

#include "conformance/core/op.h"
#include "conformance/core/text.h"
#include "conformance/suite/json_input.h"

namespace cuinfer::harness {

KnownFailures read_known_failures(const std::string& path, const std::string& backend) {
  const JsonInput root = JsonInput::open(path);
  root.allow_keys({"format_version", "known_failures"});
  KnownFailures known;
  for (const JsonInput& entry : root.at("known_failures").items()) {
    entry.allow_keys({"case", "reason", "backend"});
    const std::string text = entry.at("case").text();
    const std::string reason = entry.at("reason").text();
    const std::string only_on = entry.text_or("backend", backend);
    entry.blame([&] {
      const std::string id = parse_case(text).id();
      if (split(reason, " \t\n").empty()) throw UsageError("the reason is empty");
      parse_choice("backend", {"cuda", "emulated"}, only_on);
      if (only_on == backend && !known.emplace(id, reason).second) {
        throw UsageError(id + " is listed twice");
      }
    });
  }
  return known;
}

}  // namespace cuinfer::harness
