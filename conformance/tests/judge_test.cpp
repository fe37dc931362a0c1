// The rule for one element, the judging of whole outputs, and vacuity.
#include "conformance/core/judge.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "conformance/core/fill.h"
#include "conformance/core/tally.h"
#include "conformance/core/vacuity.h"
#include "conformance/tests/support.h"

namespace cuinfer::harness {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

reports::OutputResult tally_one(Type type, Bounded expected, double got,
                                Rounding rounding = Rounding::nearest_even) {
  const TensorSpec spec{.type = type, .axes = dense({{"i", 1}}), .rounding = rounding};
  Tally tally(spec);
  tally.add(0, {&expected, 1}, {&got, 1});
  return tally.result();
}

bool accepts(Type type, Bounded expected, double got, Rounding rounding = Rounding::nearest_even) {
  return tally_one(type, expected, got, rounding).wrong == 0;
}

TEST(Element, ABoundOfZeroAllowsOneAnswerAtATie) {
  EXPECT_TRUE(accepts(Type::i8, {2.5, 0}, 2));
  EXPECT_FALSE(accepts(Type::i8, {2.5, 0}, 3));
  EXPECT_TRUE(accepts(Type::i8, {2.5, 0}, 3, Rounding::half_up_127));
  EXPECT_FALSE(accepts(Type::i8, {-2.5, 0}, -3, Rounding::half_up_127));
  EXPECT_TRUE(accepts(Type::f16, {2049, 0}, 2048));
  EXPECT_FALSE(accepts(Type::f16, {2049, 0}, 2050));
  EXPECT_TRUE(accepts(Type::f16, {2049, 1e-6}, 2050));
}

TEST(Element, TheQuantiserNeverWritesMinus128) {
  EXPECT_TRUE(accepts(Type::i8, {-500, 1}, -127, Rounding::half_up_127));
  EXPECT_FALSE(accepts(Type::i8, {-128, 1}, -128, Rounding::half_up_127));
  EXPECT_TRUE(accepts(Type::i8, {-500, 1}, -128));
}

TEST(Element, NanAndInfinityAreRightOnlyWhereExpected) {
  EXPECT_FALSE(accepts(Type::f32, {1, 1e30}, kNan));
  EXPECT_TRUE(accepts(Type::f32, {kNan, 0}, kNan));
  EXPECT_FALSE(accepts(Type::f32, {kNan, 0}, 0));
  EXPECT_TRUE(accepts(Type::i8, {kNan, 0}, 0));
  EXPECT_TRUE(accepts(Type::f16, {65520, 0}, kInf));
  EXPECT_FALSE(accepts(Type::f16, {65519, 0}, kInf));
  EXPECT_FALSE(accepts(Type::f16, {kInf, 0}, 65504));
  EXPECT_FALSE(accepts(Type::f16, {kInf, 0}, -kInf));
  EXPECT_TRUE(accepts(Type::f32, {1, kInf}, kNan));
}

// Such a bound is a fault of the reference, which must excuse no error.
TEST(Element, ANanBoundAllowsNoOtherValue) {
  EXPECT_FALSE(accepts(Type::i8, {5, kNan}, 0));
  EXPECT_FALSE(accepts(Type::i8, {5, kNan}, 6));
  EXPECT_FALSE(accepts(Type::f32, {5, kNan}, 5 + 0x1p-21));
}

TEST(Element, TheErrorIsMeasuredToTheNearestRealThatRoundsToTheResult) {
  EXPECT_EQ(tally_one(Type::i8, {10.25, 0.5}, 10).worst_share, 0);
  EXPECT_EQ(tally_one(Type::i8, {10.25, 0.5}, 11).worst_share, 0.5);
  EXPECT_EQ(tally_one(Type::i8, {10.25, 0.5}, 12).worst_share, 2.5);
  EXPECT_EQ(tally_one(Type::i8, {10.25, 0}, 11).worst_share, kInf);
}

// Values are quarter steps from a power of two, where spacing changes and ties abound.
TEST(Element, TheQuickPathAgreesWithTheRule) {
  struct Place {
    Type type;
    Rounding rounding;
    double centre;
    double step;
  };
  constexpr Rounding kEven = Rounding::nearest_even;
  Random random(1);
  for (const auto& [type, rounding, centre, step] :
       std::vector<Place>{{Type::i8, kEven, -127, 1},
                          {Type::i8, Rounding::half_up_127, -127, 1},
                          {Type::i8, Rounding::half_up_127, 0, 1},
                          {Type::u8, kEven, 255, 1},
                          {Type::i32, kEven, 0x1p31, 1},
                          {Type::f16, kEven, -1, 0x1p-11},
                          {Type::f16, kEven, 0, 0x1p-24},
                          {Type::f16, kEven, 0x1p-14, 0x1p-24},
                          {Type::f16, kEven, 0x1p16, 32},
                          {Type::bf16, kEven, 4, 0x1p-6},
                          {Type::f32, kEven, 1, 0x1p-24},
                          {Type::f32, kEven, -0x1p128, 0x1p104}}) {
    for (int trial = 0; trial < 2000; ++trial) {
      const double value = centre + step / 4 * random.integer(-12, 12);
      const double bound = step / 4 * random.integer(0, 6);
      const double got = round_to(type, rounding, centre + step * random.integer(-4, 4));
      const bool right = round_to(type, rounding, value - bound) <= got &&
                         got <= round_to(type, rounding, value + bound);
      const reports::OutputResult result = tally_one(type, {value, bound}, got, rounding);
      ASSERT_EQ(result.wrong == 0, right) << value << " +- " << bound << " and " << got;
      ASSERT_EQ(result.worst_share <= 1, right) << value << " +- " << bound << " and " << got;
    }
  }
}

// One column-major output whose element (row, column) is expected to be 1 + its logical index.
class Counting : public Problem {
 public:
  static constexpr int64_t kRows = 3000;
  static constexpr int64_t kColumns = 200;

  explicit Counting(int64_t columns_given = kColumns) : columns_given_(columns_given) {}

  Plan plan() const override {
    return {.tensors = {{.name = "y",
                         .role = Role::output,
                         .axes = {{"row", kRows, 1}, {"column", kColumns, kRows}}}},
            .rows = kRows};
  }
  void fill(Tensors&, uint64_t) const override {}
  Call bind(Device&, std::span<void* const>) const override { return {}; }
  void expect(const Tensors&, Rows rows, const Expect& out) const override {
    std::vector<Bounded> values(columns_given_);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t i = 0; i < columns_given_; ++i) values[i] = {1.0 + row * kColumns + i, 0.25};
      out(0, row * kColumns, values);
    }
  }

  // `errors` are added at logical indices.
  Judgement judged(const std::map<int64_t, double>& errors, const Sample& sample) const {
    std::vector<double> values(kRows * kColumns);
    for (size_t i = 0; i < values.size(); ++i) values[i] = 1.0 + i;
    for (const auto& [index, error] : errors) values[index] += error;
    Tensors result{HostTensor(plan().tensors[0])};
    result[0].write(0, values);
    return judge(*this, plan(), {}, {&result, 1}, sample);
  }

 private:
  int64_t columns_given_;
};

TEST(Judge, FindsEachWrongElementAndRanksThem) {
  const Judgement judgement = Counting().judged({{0, 1}, {407, 0.25}, {599'999, -9}}, {{0, 3000}});
  const reports::OutputResult& output = judgement.results.at(0).at(0);
  EXPECT_EQ(output.judged, 600'000);
  EXPECT_EQ(describe_wrong(judgement.results[0]),
            "y: 2 of 600,000 elements wrong\n"
            "  [row=2999, column=199] expected 600000, got 599991, bound 0.25\n"
            "  [row=0, column=0] expected 1, got 2, bound 0.25");
  EXPECT_EQ(output.histogram, (std::vector<int64_t>{599'997, 0, 0, 0, 1, 0, 1, 1, 0, 0}));
  const std::vector<float>& map = output.map.wrong_share;
  EXPECT_GT(map.front(), 0);
  EXPECT_GT(map.back(), 0);
  EXPECT_EQ(std::ranges::count(map, 0.0F), map.size() - 2);
  EXPECT_EQ(judgement.vacuity, "");
}

TEST(Judge, ASampleJudgesItsRowsAloneAndTheMapShowsIt) {
  const Judgement judgement = Counting().judged({{5, 1}, {300'000, 1}}, {{0, 2}, {2998, 3000}});
  const reports::OutputResult& output = judgement.results.at(0).at(0);
  EXPECT_EQ(judgement.rows_checked, 4);
  EXPECT_EQ(output.judged, 800);
  EXPECT_EQ(output.wrong, 1);
  EXPECT_EQ(output.map.wrong_share.at(output.map.wrong_share.size() / 2), -1);
}

TEST(Judge, AReferenceThatLeavesElementsOutIsAnError) {
  EXPECT_THROW(Counting(199).judged({}, {{0, 3000}}), std::logic_error);
}

TEST(Judge, ASampleHoldsBothEdgesAndNoRowTwice) {
  for (const int64_t rows : {3, 100, 4097, 1 << 30}) {
    for (const int64_t count : {0, 2, 5, 99, 4096}) {
      const Sample sample = sample_rows(rows, count, 9);
      EXPECT_EQ(sample.front().begin, 0);
      EXPECT_EQ(sample.back().end, rows);
      int64_t total = 0;
      int64_t end = 0;
      for (const Rows& range : sample) {
        EXPECT_GE(range.begin, end);
        end = range.end;
        total += range.size();
      }
      EXPECT_LE(total, std::max<int64_t>(count, 2));
      EXPECT_GE(total, std::min(count, rows) * 3 / 4);
    }
  }
}

// Of an int8 matrix 50 wide.
std::string vacuity_of(int64_t elements, const std::function<double(int64_t)>& value,
                       Vacuity rule = Vacuity::by_element) {
  const TensorSpec spec{.name = "y",
                        .type = Type::i8,
                        .axes = dense({{"row", std::max<int64_t>(elements / 50, 1)},
                                       {"column", std::min<int64_t>(elements, 50)}}),
                        .rounding = Rounding::half_up_127,
                        .vacuity = rule};
  VacuityMeter meter(spec, 1);
  for (int64_t i = 0; i < elements; ++i) {
    const Bounded expected{value(i), 0};
    meter.add(i, {&expected, 1});
  }
  return meter.verdict();
}

TEST(VacuousOutput, IsNearlyAllZeroSaturatedOrConstant) {
  EXPECT_EQ(vacuity_of(1000, [](int64_t i) { return i % 100; }), "");
  EXPECT_EQ(vacuity_of(1000, [](int64_t i) { return i < 100 ? 1 + i : 0; }), "");
  EXPECT_EQ(vacuity_of(1000, [](int64_t i) { return i < 30 ? 1.0 + i : 0.3; }),
            "97% of the expected elements of y are zero, saturated or NaN");
  EXPECT_HOLDS(vacuity_of(1000, [](int64_t i) { return i % 2 == 0 ? 300 : -300; }), "saturated");
  EXPECT_EQ(vacuity_of(1000, [](int64_t i) { return i < 20 ? i : 42; }),
            "98% of the expected elements of y are 42");
}

TEST(VacuousOutput, IsNotAssessedWhenTinyOrExempt) {
  EXPECT_EQ(vacuity_of(15, [](int64_t) { return 0; }), "");
  EXPECT_NE(vacuity_of(16, [](int64_t) { return 0; }), "");
  EXPECT_EQ(vacuity_of(1000, [](int64_t) { return 0; }, Vacuity::never), "");
}

TEST(VacuousOutput, OfALargeTensorIsSampledInEveryColumn) {
  // An even step of 50 would see the first column alone.
  const int64_t elements = 2048 * 50;
  EXPECT_EQ(vacuity_of(elements, [](int64_t i) { return i % 50; }), "");
  EXPECT_NE(vacuity_of(elements, [](int64_t i) { return i % 50 == 0 ? i % 97 : 0; }), "");
}

TEST(VacuousOutput, ThatIsRightlySparseIsAssessedByRow) {
  const auto one_a_row = [](int64_t i) { return i % 50 == 7 ? 90 : 0; };
  EXPECT_NE(vacuity_of(1000, one_a_row), "");
  EXPECT_EQ(vacuity_of(1000, one_a_row, Vacuity::by_row), "");
  EXPECT_HOLDS(vacuity_of(
                   1000, [](int64_t i) { return 1 + i / 50; }, Vacuity::by_row),
               "rows of y are constant");
}

}  // namespace
}  // namespace cuinfer::harness
