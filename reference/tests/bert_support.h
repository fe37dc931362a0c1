// Data for the tests of the BERT reference, and a quantiser that owes nothing to it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include <cuinfer_reference/bert.h>

namespace cuinfer::reference::bert {

using Values = std::vector<double>;
using Expected = std::vector<Bounded>;

// Values as an array of one type holds them.
class Stored {
 public:
  Stored(Type type, const Values& values) : type_(type), words_(values.size() + 1) {
    write(words_.data(), type, 0, 1, values);
    for (size_t i = 0; i < values.size(); ++i) values_.push_back(static_cast<float>(array()[i]));
  }

  // Normally distributed. Integer types saturate.
  static Stored normal(Type type, int size, double mean, double deviation, unsigned seed) {
    std::mt19937 engine(seed);
    std::normal_distribution<double> draw(mean, deviation);
    Values values(size);
    for (double& value : values) value = draw(engine);
    return {type, values};
  }

  Array array() const { return {words_.data(), type_}; }
  float operator[](int64_t i) const { return values_[i]; }

 private:
  Type type_;
  std::vector<double> words_;
  std::vector<float> values_;
};

inline double fp32_quantise(float x, float scale) {
  const float shifted = x * scale + 0.5F;
  return std::isnan(shifted) ? 0 : std::clamp(std::floor(shifted), -127.0F, 127.0F);
}

inline double as_stored(Type type, double value) {
  return round_to(type, type == Type::i8 ? Rounding::half_up_127 : Rounding::nearest_even, value);
}

inline Values as_stored(Type type, const Expected& expected) {
  Values values;
  for (const Bounded& element : expected) values.push_back(as_stored(type, element.value));
  return values;
}

// How many elements of `got` the bounds refuse once they are stored.
inline int count_refused(Type type, const Expected& expected, const Values& got) {
  int count = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const auto [value, bound] = expected[i];
    const double element = as_stored(type, got.at(i));
    const bool allowed =
        as_stored(type, value - bound) <= element && element <= as_stored(type, value + bound);
    count += allowed ? 0 : 1;
  }
  return count;
}

inline double largest_bound(const Expected& expected) {
  return std::ranges::max(expected, {}, &Bounded::bound).bound;
}

}  // namespace cuinfer::reference::bert
