// PyTorch's fp16 encoder as a peer of `bert_encoder`, through torch_encoder.py.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include <cstdio>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>

#include "conformance/core/paths.h"
#include "conformance/core/text.h"
#include "perf/peers/peer.h"

namespace cuinfer::perf {
namespace {

constexpr const char* kName = "PyTorch f16 encoder";
constexpr int kTimeoutSeconds = 300;

// The script's argument for a case; empty if it is no encoder.
std::string shape_of(const harness::Case& test) {
  if (test.op->name != "bert_encoder") return "";
  std::vector<int64_t> sizes;
  for (const char* name : {"batch", "seq_len", "layers", "heads", "hidden", "features"}) {
    sizes.push_back(test.args.integer(name));
  }
  return fmt::format("{}", fmt::join(sizes, ","));
}

struct ShellOutput {
  std::string text;
  int exit_code = -1;
};

ShellOutput run_shell(const std::string& command) {
  ShellOutput output;
  std::fflush(nullptr);
  std::FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) return output;
  char block[4096];
  while (std::fgets(block, sizeof block, pipe) != nullptr) output.text += block;
  const int status = pclose(pipe);
  if (status != -1 && WIFEXITED(status)) output.exit_code = WEXITSTATUS(status);
  return output;
}

class TorchPeer : public Peer {
 public:
  explicit TorchPeer(const PeerSetup& setup) : setup_(setup) {}

  void time_ahead(std::span<const harness::SuiteCase> cases) override {
    std::set<std::string> shapes;
    for (const harness::SuiteCase& entry : cases) shapes.insert(shape_of(entry.test));
    shapes.erase("");
    if (shapes.empty()) return;

    const auto script = harness::data_folder() / "torch_encoder.py";
    const ShellOutput output = run_shell(fmt::format(
        "timeout --foreground {} python3 {} --device {} --samples {} {} 2>&1 </dev/null",
        kTimeoutSeconds, harness::shell_quote(script.string()), setup_.device_index, setup_.rounds,
        fmt::join(shapes, " ")));
    read(output);
  }

  std::optional<reports::PeerTiming> timed_ahead(const harness::Case& test,
                                                 bool cold) const override {
    const std::string shape = shape_of(test);
    if (shape.empty()) return std::nullopt;
    if (cold) throw PeerError(fmt::format("{} is timed with a warm cache only.", kName));
    if (const auto time = times_.find(shape); time != times_.end()) {
      return reports::PeerTiming{kName, time->second};
    }
    if (const auto failure = failures_.find(shape); failure != failures_.end()) {
      throw PeerError(
          fmt::format("{} was not timed on {}: {}.", kName, test.id(), failure->second));
    }
    throw PeerError(fmt::format("{} was not timed{}: {}.", kName,
                                times_.empty() ? "" : " on every case", why_stopped_));
  }

 private:
  // PyTorch's warnings come between the script's own lines.
  void read(const ShellOutput& output) {
    std::string last_other;
    std::istringstream lines(output.text);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string kind;
      std::string shape;
      double microseconds = 0;
      words >> kind;
      if (kind == "unavailable") {
        std::getline(words >> std::ws, why_stopped_);
        return;
      }
      if (kind == "time" && words >> shape >> microseconds && microseconds > 0) {
        times_[shape] = microseconds;
      } else if (kind == "failed" && words >> shape) {
        std::getline(words >> std::ws, failures_[shape]);
      } else if (!kind.empty()) {
        last_other = line;
      }
    }
    constexpr int kTimedOut = 124;
    why_stopped_ = output.exit_code == kTimedOut
                       ? fmt::format("its script was stopped after {} s", kTimeoutSeconds)
                       : fmt::format("its script ended with exit code {}", output.exit_code);
    if (!last_other.empty()) why_stopped_ += fmt::format(" ({})", last_other);
  }

  PeerSetup setup_;
  std::map<std::string, double> times_;  // microseconds, by shape
  std::map<std::string, std::string> failures_;
  std::string why_stopped_;
};

}  // namespace

std::unique_ptr<Peer> make_torch_peer(const PeerSetup& setup) {
  return std::make_unique<TorchPeer>(setup);
}

}  // namespace cuinfer::perf
