#include "conformance/core/fill.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "conformance/core/layout.h"
#include "conformance/core/parallel.h"

namespace cuinfer::harness {
namespace {

// Each chunk has a generator of its own, so this size is part of what the data is.
constexpr int64_t kFillChunk = 1 << 16;
constexpr int64_t kPickTableSize = 1 << 16;

// The finaliser of SplitMix64.
uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

uint64_t next_bits(uint64_t& state) { return scramble(state += 0x9E3779B97F4A7C15); }

// Strictly between 0 and 1.
double to_fraction(uint64_t bits) { return (static_cast<int64_t>(bits >> 12) + 0.5) * 0x1p-52; }

// Tukey's lambda distribution at 1/8, scaled to a deviation of 1. It is within 0.03 of the normal
// quantile out to three deviations and ends at 5.4. Square roots, unlike log and cos, give the same
// bits in every C library.
double bell_quantile(double fraction) {
  const auto root8 = [](double x) { return std::sqrt(std::sqrt(std::sqrt(x))); };
  return (root8(fraction) - root8(1 - fraction)) * 5.3868;
}

constexpr int kBellCells = 2048;
const std::array<double, kBellCells + 1> kBellEdges = []() noexcept {
  std::array<double, kBellCells + 1> edges{};
  for (int i = 0; i <= kBellCells; ++i) {
    edges[i] = bell_quantile(static_cast<double>(i) / kBellCells);
  }
  return edges;
}();

double quick_bell_quantile(double fraction) {
  const double position = fraction * kBellCells;
  const int cell = static_cast<int>(position);
  if (cell == 0 || cell == kBellCells - 1) return bell_quantile(fraction);
  return kBellEdges[cell] + (kBellEdges[cell + 1] - kBellEdges[cell]) * (position - cell);
}

uint64_t part_seed(uint64_t tensor_seed, int64_t part) { return scramble(tensor_seed + part); }

// Threads must not race for an address that two indices share.
void for_each_part(const TensorSpec& spec, int64_t parts,
                   const std::function<void(int64_t)>& body) {
  if (has_distinct_addresses(spec)) return parallel_for(parts, body);
  for (int64_t part = 0; part < parts; ++part) body(part);
}

// Four picks for each random word, with no rounding or conversion left to do.
template <typename Stored>
void pick_from(const Stored* table, uint64_t& state, Stored* to, int64_t stride, int64_t count) {
  uint64_t local = state;
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const uint64_t bits = next_bits(local);
    to[i * stride] = table[bits & 0xFFFF];
    to[(i + 1) * stride] = table[bits >> 16 & 0xFFFF];
    to[(i + 2) * stride] = table[bits >> 32 & 0xFFFF];
    to[(i + 3) * stride] = table[bits >> 48];
  }
  for (; i < count; ++i) to[i * stride] = table[next_bits(local) >> 48];
  state = local;
}

// Gives each element quantile(u) for an independent uniform u.
template <typename Quantile>
void fill_independent(HostTensor& tensor, uint64_t seed, const Quantile& quantile) {
  if (tensor.bytes().empty()) return;
  const TensorSpec order = in_memory_order(tensor.spec());
  const int64_t elements = order.elements();
  const int size = size_of(order.type);
  void* const data = tensor.bytes().data();

  const auto store = [&](void* to, int64_t offset, int64_t stride, int64_t count, auto fraction) {
    std::array<double, 512> values;
    for (int64_t done = 0; done < count; done += std::ssize(values)) {
      const std::span batch(values.data(), std::min(std::ssize(values), count - done));
      for (double& value : batch) value = quantile(fraction());
      reference::write(to, order.type, offset + done * stride, stride, batch);
    }
  };

  std::vector<uint16_t> table;  // of stored elements, at evenly spaced quantiles
  if (size <= 2 && elements >= 2 * kPickTableSize) {
    table.resize(kPickTableSize);
    store(table.data(), 0, 1, kPickTableSize,
          [at = -0.5]() mutable { return ++at / kPickTableSize; });
  }

  const uint64_t tensor_seed = derive_seed(seed, order.name);
  for_each_part(order, (elements + kFillChunk - 1) / kFillChunk, [&](int64_t part) {
    uint64_t state = part_seed(tensor_seed, part);
    const auto visit = [&](int64_t, int64_t offset, int64_t stride, int64_t count) {
      if (table.empty()) {
        store(data, offset, stride, count, [&] { return to_fraction(next_bits(state)); });
      } else if (size == 1) {
        pick_from(reinterpret_cast<const uint8_t*>(table.data()), state,
                  static_cast<uint8_t*>(data) + offset, stride, count);
      } else {
        pick_from(table.data(), state, static_cast<uint16_t*>(data) + offset, stride, count);
      }
    };
    const int64_t first = part * kFillChunk;
    for_each_stretch(order, first, std::min(kFillChunk, elements - first), visit);
  });
}

}  // namespace

uint64_t Random::bits() { return next_bits(state_); }

int64_t Random::integer(int64_t low, int64_t high) {
  const __uint128_t choices = __uint128_t{static_cast<uint64_t>(high) - low} + 1;
  return static_cast<int64_t>(low + static_cast<uint64_t>(bits() * choices >> 64));
}

double Random::uniform(double low, double high) { return low + (high - low) * to_fraction(bits()); }

double Random::normal() { return quick_bell_quantile(to_fraction(bits())); }

uint64_t derive_seed(uint64_t seed, std::string_view name) {
  uint64_t hash = next_bits(seed);
  for (const char c : name) hash = scramble(hash + static_cast<unsigned char>(c));
  return hash;
}

void fill_constant(HostTensor& tensor, double value) {
  fill_independent(tensor, 0, [value](double) { return value; });
}

void fill_integers(HostTensor& tensor, uint64_t seed, int64_t low, int64_t high, double step) {
  const double choices = static_cast<double>(high - low + 1);
  fill_independent(tensor, seed, [=](double fraction) {
    return static_cast<double>(std::min(low + static_cast<int64_t>(fraction * choices), high)) *
           step;
  });
}

void fill_uniform(HostTensor& tensor, uint64_t seed, double low, double high) {
  fill_independent(tensor, seed, [=](double fraction) { return low + (high - low) * fraction; });
}

void fill_normal(HostTensor& tensor, uint64_t seed, double mean, double deviation) {
  fill_independent(tensor, seed, [=](double fraction) {
    return mean + deviation * quick_bell_quantile(fraction);
  });
}

void fill_rows(HostTensor& tensor, uint64_t seed,
               const std::function<void(int64_t, Random&, std::span<double>)>& make) {
  if (tensor.bytes().empty()) return;
  const TensorSpec& spec = tensor.spec();
  const int64_t width = spec.axes.empty() ? 1 : spec.axes.back().size;
  const int64_t rows = spec.elements() / width;
  const int64_t rows_per_part = std::max<int64_t>(kFillChunk / width, 1);
  const uint64_t tensor_seed = derive_seed(seed, spec.name);
  for_each_part(spec, (rows + rows_per_part - 1) / rows_per_part, [&](int64_t part) {
    std::vector<double> values(width);
    const int64_t end = std::min(rows, (part + 1) * rows_per_part);
    for (int64_t row = part * rows_per_part; row < end; ++row) {
      Random random(part_seed(tensor_seed, row));
      std::fill(values.begin(), values.end(), 0.0);
      make(row, random, values);
      tensor.write(row * width, values);
    }
  });
}

}  // namespace cuinfer::harness
