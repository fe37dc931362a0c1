#include <gtest/gtest.h>

#include <climits>
#include <random>
#include <vector>

#include "core/types.h"

namespace cuinfer {
namespace {

// A multiplier's error grows with the number, and shows first just below a multiple of the divisor.
TEST(Divisor, IsExactUpToTheLargestInt) {
  std::vector<int64_t> values;
  for (int value = 1; value <= 5000; ++value) values.push_back(value);
  for (int bits = 13; bits <= 31; ++bits) {
    for (const int step : {-3, -1, 0, 1, 3}) values.push_back((int64_t{1} << bits) + step);
  }
  std::mt19937 random(1);
  for (int i = 0; i < 20'000; ++i) values.push_back(1 + (random() >> (1 + i % 18)));

  for (const int64_t value : values) {
    if (value > INT_MAX) continue;
    const Divisor divisor(static_cast<int>(value));
    ASSERT_EQ(divisor.value(), value);
    const int64_t last_multiple = INT_MAX / value * value;
    for (const int64_t number :
         {int64_t{0}, value - 1, value, last_multiple - 1, last_multiple, int64_t{INT_MAX}}) {
      ASSERT_EQ(divisor.divide(static_cast<int>(number)), number / value) << number << "/" << value;
    }
  }
}

TEST(Divisor, IsOneByDefault) {
  EXPECT_EQ(Divisor().value(), 1);
  EXPECT_EQ(Divisor().divide(INT_MAX), INT_MAX);
}

TEST(CeilDiv, DoesNotOverflowAtTheLargestInt) {
  EXPECT_EQ(ceil_div(INT_MAX, 128), 1 << 24);
  EXPECT_EQ(ceil_div(128, 128), 1);
  EXPECT_EQ(ceil_div(0, 128), 0);
}

}  // namespace
}  // namespace cuinfer
