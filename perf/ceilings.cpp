#include "perf/ceilings.h"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/core/fill.h"
#include "conformance/core/text.h"

namespace cuinfer::perf {
namespace {

using harness::Type;

constexpr const char* kCopy = "copy";
constexpr int64_t kCopyCaches = 32;
constexpr int64_t kPatternWords = 1 << 17;
constexpr int kCopyRounds = 6;
// Under a millisecond on an H100, and some thirty tiles for each multiprocessor.
constexpr const char* kProductSizes = "m=8192 n=8192 k=4096";

double rate_of(std::span<const reports::Ceiling> ceilings, std::string_view name) {
  const auto found = std::ranges::find(ceilings, name, &reports::Ceiling::name);
  return found == ceilings.end() ? 0 : found->rate;
}

}  // namespace

reports::Ceiling measure_copy(Bench& bench) {
  constexpr int64_t kPatternBytes = kPatternWords * sizeof(uint64_t);
  const int64_t wanted = std::min(kCopyCaches * bench.cache_bytes, bench.device->free_bytes() / 4);
  const int64_t bytes = std::max<int64_t>(wanted / kPatternBytes, 1) * kPatternBytes;
  const harness::DeviceMemory from = bench.device->allocate(bytes);
  const harness::DeviceMemory to = bench.device->allocate(bytes);

  harness::Random random(0);
  std::vector<uint64_t> pattern(kPatternWords);
  std::ranges::generate(pattern, [&] { return random.bits(); });
  bench.device->upload(from.get(), std::as_bytes(std::span(pattern)));
  queue_repeat(*bench.stopwatch, from.get(), kPatternBytes, bytes);

  // The driver may copy by other means in a graph than on a stream. A ceiling is the better of
  // them.
  const Work copy = [&] { bench.stopwatch->queue_copy(to.get(), from.get(), bytes); };
  const Sampler sampler(*bench.stopwatch);
  const Recording ways[] = {{.launch = copy, .lead_in = true},
                            sampler.record([&](int64_t) { copy(); })};
  const std::vector<Samples> samples = sampler.sample(ways, kCopyRounds);
  const double seconds = 1e-6 * std::min(median(samples[0]), median(samples[1]));
  return {kCopy, 2 * bytes / seconds,
          fmt::format("a device-to-device copy of {}, bytes read plus bytes written",
                      harness::format_bytes(bytes))};
}

std::optional<harness::SuiteCase> ceiling_product(Type type) {
  if (type != Type::i8 && type != Type::f16 && type != Type::bf16) return std::nullopt;
  const harness::Case test =
      harness::parse_case(fmt::format("gemm {} a_type={}", kProductSizes, name_of(type)));
  return harness::SuiteCase{.test = test, .id = test.id(), .cache = "warm"};
}

std::optional<reports::Ceiling> product_ceiling(Type type, const reports::CaseResult& product) {
  if (!product.timing) return std::nullopt;
  std::vector<reports::PeerTiming> all = product.timing->peers;
  if (product.state == reports::State::passed) {
    all.push_back({"the library " + product.timing->implementation, product.timing->microseconds});
  }
  if (all.empty()) return std::nullopt;
  std::ranges::sort(all, {}, &reports::PeerTiming::microseconds);

  std::string method = fmt::format("{} at {}", all[0].name, kProductSizes);
  for (const reports::PeerTiming& other : std::span(all).subspan(1)) {
    method += fmt::format("; {} reaches {:.0f}% of that", other.name,
                          100 * all[0].microseconds / other.microseconds);
  }
  return reports::Ceiling{std::string(name_of(type)),
                          product.timing->operations / (1e-6 * all[0].microseconds), method};
}

void hold_against(reports::Timing& timing, Type type, std::span<const reports::Ceiling> ceilings) {
  const auto consider = [&](std::string_view name, double amount) {
    const double rate = rate_of(ceilings, name);
    const double share = rate > 0 ? amount / rate / (1e-6 * timing.microseconds) : 0;
    if (share <= timing.ceiling_share) return;
    timing.ceiling = name;
    timing.ceiling_share = share;
  };
  consider(name_of(type), timing.operations);
  // Memory limits a product only if the operands must come from it.
  const bool cold_product = timing.cache == "cold" && !timing.ceiling.empty();
  if (timing.operations == 0 || cold_product) consider(kCopy, timing.bytes);
}

std::string impossibility(const reports::Timing& timing, double peak) {
  const double rate = timing.bytes / (1e-6 * timing.microseconds);
  if (timing.cache != "cold" || peak <= 0 || rate <= peak) return "";
  return fmt::format(
      "a fault of the harness: {:.0f} GB/s is above the memory's peak of {:.0f} GB/s, so the cache "
      "was not cold or the bytes are miscounted",
      rate / 1e9, peak / 1e9);
}

}  // namespace cuinfer::perf
