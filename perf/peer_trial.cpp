#include "perf/peer_trial.h"

#include <fmt/format.h>

#include <algorithm>

namespace cuinfer::perf {
namespace {

constexpr double kTrialSeconds = kSampleSeconds / 4;
constexpr int kTrialRounds = 4;

Contender fastest_candidate(Bench& bench, const PeerEntry& entry, const Sampler& sampler) {
  std::vector<Contender> working;
  std::vector<Recording> trials;
  std::string reason = "it offers no algorithm";
  for (const Contender& candidate : entry.candidates) {
    try {
      candidate(0);
      bench.finish();
      trials.push_back(sampler.record(candidate, kTrialSeconds));
      working.push_back(candidate);
    } catch (const PeerError& error) {
      reason = error.what();
    } catch (const CaptureFailed& error) {
      reason = fmt::format("it {}", error.what());
    }
  }
  if (working.empty()) throw PeerError(reason);

  const std::vector<Samples> samples = sampler.sample(trials, kTrialRounds);
  const auto best =
      std::ranges::min_element(samples, {}, [](const Samples& s) { return median(s); });
  return working[best - samples.begin()];
}

}  // namespace

std::vector<TriedPeer> try_peers(Bench& bench, const PlacedCall& call, const Sampler& sampler) {
  std::vector<TriedPeer> tried;
  for (const auto& peer : bench.peers) {
    std::optional<PeerEntry> entry;
    try {
      entry = peer->enter(call);
      if (!entry) continue;
      const Recording recording = sampler.record(fastest_candidate(bench, *entry, sampler));
      call.copies.poison();
      sampler.replay(recording);
      bench.finish();
      entry->verify(call.copies.download_outputs());
      tried.push_back({entry->name, recording});
    } catch (const PeerError& error) {
      bench.note(entry ? fmt::format("{} was not timed on {}: {}.", entry->name, call.test.id(),
                                     error.what())
                       : error.what());
    } catch (const CaptureFailed& error) {
      bench.note(fmt::format("A peer's call for {} {}.", call.test.id(), error.what()));
    }
  }
  return tried;
}

}  // namespace cuinfer::perf
