// Seeded data and verdicts for the tests of the reference.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include <cuinfer_reference/bounded.h>
#include <cuinfer_reference/element.h>

namespace cuinfer::reference::samples {

// Values, rounded to a type and stored in it.
class Stored {
 public:
  Stored(Type type, const std::vector<double>& values)
      : type_(type), bytes_(values.size() * size_of(type)) {
    write(bytes_.data(), type, 0, 1, values);
  }

  Array array() const { return {bytes_.data(), type_}; }
  float operator[](int64_t index) const { return static_cast<float>(array()[index]); }

 private:
  Type type_;
  std::vector<std::byte> bytes_;
};

// Numbers that fp32 holds.
inline std::vector<double> normal(int64_t count, double mean, double deviation, unsigned seed) {
  std::mt19937 engine(seed);
  std::normal_distribution<double> distribution(mean, deviation);
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<float>(distribution(engine));
  return values;
}

inline bool encloses(Bounded expected, double got) {
  return expected.value - expected.bound <= got && got <= expected.value + expected.bound;
}

inline std::vector<double> stored_as(Type type, Rounding rounding,
                                     std::span<const Bounded> values) {
  std::vector<double> stored;
  for (const Bounded& x : values) stored.push_back(round_to(type, rounding, x.value));
  return stored;
}

// How many of `got` would be judged wrong once they are stored.
inline int count_wrong(std::span<const Bounded> expected, std::span<const float> got,
                       Type type = Type::f32, Rounding rounding = Rounding::nearest_even) {
  int wrong = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const auto [value, bound] = expected[i];
    const double stored = round_to(type, rounding, got[i]);
    wrong += !(round_to(type, rounding, value - bound) <= stored &&
               stored <= round_to(type, rounding, value + bound));
  }
  return wrong;
}

enum class Order { forward, backward, pairwise };
inline constexpr Order kOrders[] = {Order::forward, Order::backward, Order::pairwise};

inline float fp32_sum(std::span<const float> terms, Order order) {
  if (order == Order::pairwise && terms.size() > 2) {
    const size_t half = terms.size() / 2;
    return fp32_sum(terms.first(half), order) + fp32_sum(terms.subspan(half), order);
  }
  float sum = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    sum += terms[order == Order::backward ? terms.size() - 1 - i : i];
  }
  return sum;
}

}  // namespace cuinfer::reference::samples
