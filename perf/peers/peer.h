// Another library's way to do a case, timed beside ours. A new peer is a file and a row of
// table.cpp.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "conformance/core/op.h"
#include "conformance/suite/suite.h"
#include "perf/sampler.h"
#include "perf/tensor_copies.h"
#include "reports/results.h"

namespace cuinfer::perf {

// Becomes a note in the results. The run goes on without that figure.
struct PeerError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One call as it stands on the device.
struct PlacedCall {
  const harness::Case& test;
  const harness::Plan& plan;
  const harness::Tensors& inputs;
  const TensorCopies& copies;
};

struct PeerEntry {
  std::string name;
  std::vector<Contender> candidates;  // its algorithms: the fastest one that works is timed
  // Throws PeerError unless these outputs, in the order of the plan, are about right.
  std::function<void(const harness::Tensors& outputs)> verify;
};

// All of these run on the main thread, and may throw PeerError.
class Peer {
 public:
  virtual ~Peer() = default;

  // A peer in this process takes its samples between ours, on the same buffers.
  virtual std::optional<PeerEntry> enter(const PlacedCall& /*call*/) { return std::nullopt; }

  // A peer in another process times all its cases at once, while we time nothing.
  virtual void time_ahead(std::span<const harness::SuiteCase> /*cases*/) {}
  virtual std::optional<reports::PeerTiming> timed_ahead(const harness::Case& /*test*/,
                                                         bool /*cold*/) const {
    return std::nullopt;
  }
};

struct PeerSetup {
  harness::Device* device = nullptr;
  int device_index = 0;
  int rounds = 0;
};

// Making a peer costs nothing: it loads its library when a case first needs it.
std::vector<std::unique_ptr<Peer>> make_peers(const PeerSetup& setup);

std::unique_ptr<Peer> make_cublaslt_peer(const PeerSetup& setup);
std::unique_ptr<Peer> make_torch_peer(const PeerSetup& setup);

}  // namespace cuinfer::perf
