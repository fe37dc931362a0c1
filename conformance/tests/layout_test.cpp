#include "conformance/core/layout.h"

#include <numeric>

#include "conformance/core/host.h"
#include "conformance/tests/support.h"

namespace cuinfer::harness {
namespace {

struct Layout {
  const char* name;
  std::vector<Axis> axes;  // of a matrix of 5 rows and 64 columns
  int (*offset)(int row, int column);
  bool gaps;
};

std::vector<Layout> layouts() {
  return {{"row-major", dense({{"row", 5}, {"column", 64}}),
           [](int r, int c) { return 64 * r + c; }, false},
          {"padded rows",
           {{"row", 5, 70}, {"column", 64, 1}},
           [](int r, int c) { return 70 * r + c; },
           true},
          {"column-major",
           {{"row", 5, 1}, {"column", 64, 5}},
           [](int r, int c) { return r + 5 * c; },
           false},
          {"every other",
           {{"row", 5, 128}, {"column", 64, 2}},
           [](int r, int c) { return 128 * r + 2 * c; },
           true},
          {"COL32",
           {{"row", 5, 32}, {"column", 64, 1, 32, 160}},
           [](int r, int c) { return 160 * (c / 32) + 32 * r + c % 32; },
           false}};
}

HostTensor tensor_in(const Layout& layout, std::byte background) {
  HostTensor tensor({.name = layout.name, .type = Type::i32, .axes = layout.axes});
  set_bytes(tensor.bytes(), background);
  return tensor;
}

TEST(Layouts, LogicalOrderLandsWhereTheFormulaSays) {
  std::vector<double> indices(320);
  std::iota(indices.begin(), indices.end(), 0);
  for (const Layout& layout : layouts()) {
    SCOPED_TRACE(layout.name);
    HostTensor tensor = tensor_in(layout, std::byte{0xFF});
    EXPECT_EQ(tensor.spec().span_bytes(), 4 * (layout.offset(4, 63) + 1));
    EXPECT_EQ(has_gaps(tensor.spec()), layout.gaps);
    EXPECT_TRUE(has_distinct_addresses(tensor.spec()));

    // In two parts that meet inside a row and inside a block.
    tensor.write(0, std::span(indices).first(101));
    tensor.write(101, std::span(indices).subspan(101));
    std::vector<double> expected(tensor.bytes().size() / 4, -1);
    for (int i = 0; i < 320; ++i) expected[layout.offset(i / 64, i % 64)] = i;
    std::vector<double> stored(expected.size());
    tensor.array().read(0, 1, stored);
    EXPECT_EQ(stored, expected);

    std::vector<double> part(100);
    tensor.read(31, part);
    EXPECT_EQ(part, std::vector(indices.begin() + 31, indices.begin() + 131));
    EXPECT_EQ(coordinates_of(tensor.spec(), 131), (std::vector<int64_t>{2, 3}));
  }
}

TEST(Layouts, CopiesAndComparisonsPassOverGaps) {
  for (const Layout& layout : layouts()) {
    SCOPED_TRACE(layout.name);
    const HostTensor from = tensor_in(layout, std::byte{1});
    HostTensor to = tensor_in(layout, std::byte{2});
    copy_elements(to.spec(), to.bytes().data(), from.bytes().data());
    EXPECT_EQ(std::ranges::count(to.bytes(), std::byte{1}), 320 * 4);
    EXPECT_TRUE(same_elements(to.spec(), to.bytes().data(), from.bytes().data()));
    to.bytes().back() = std::byte{3};
    EXPECT_FALSE(same_elements(to.spec(), to.bytes().data(), from.bytes().data()));
  }
}

TEST(Layouts, SharedAndOverlappingAddressesAreSeen) {
  EXPECT_FALSE(has_distinct_addresses({.axes = {{"batch", 3, 0}, {"i", 8, 1}}}));
  EXPECT_FALSE(has_distinct_addresses({.axes = {{"batch", 3, 7}, {"i", 8, 1}}}));
  EXPECT_TRUE(has_distinct_addresses({.axes = {{"batch", 1, 0}, {"i", 8, 1}}}));
}

TEST(Layouts, NegativeSizesAreEmptyAndAbsurdOnesDoNotWrap) {
  EXPECT_EQ(TensorSpec{.axes = dense({{"a", -3}, {"b", -3}})}.span_bytes(), 0);
  const int64_t huge = int64_t{1} << 32;
  EXPECT_GT(TensorSpec{.axes = dense({{"a", huge}, {"b", huge}})}.span_bytes(), huge << 16);
}

}  // namespace
}  // namespace cuinfer::harness
