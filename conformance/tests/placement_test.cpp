// Guard bands, gaps and inputs: a write to any byte but an output's elements must be found.
#include "conformance/core/placement.h"

#include <algorithm>

#include "conformance/core/fill.h"
#include "conformance/core/open_backend.h"
#include "conformance/tests/support.h"

namespace cuinfer::harness {
namespace {

class Placing : public testing::Test {
 protected:
  enum { kX, kY, kWorkspace };

  // After one byte of a tensor is flipped, as a library might.
  std::string complaint_after(int tensor, int byte, bool refused = false) {
    Tensors inputs = make_inputs(plan_);
    fill_integers(inputs[kX], 1, 1, 9);
    Placement placement(*device_, plan_);
    placement.load(inputs);
    static_cast<std::byte*>(placement.pointers()[tensor])[byte] ^= std::byte{1};
    return placement.find_stray_write(inputs, placement.download_outputs(), refused);
  }

  const Backend backend_{{.name = "emulated"}};
  const std::unique_ptr<Device> device_ = backend_.make_device();
  // x and y are two rows of three fp16 elements, four apart: 14 bytes with a gap at 6 and 7.
  const std::vector<Axis> axes_ = {{"row", 2, 4}, {"column", 3, 1}};
  Plan plan_{.tensors = {{"x", Type::f16, Role::input, axes_},
                         {"y", Type::f16, Role::output, axes_},
                         {"scratch", Type::u8, Role::workspace, dense({{"byte", 10}})}}};
};

TEST_F(Placing, OnlyElementsOfOutputsAndWorkspacesMayChange) {
  for (int byte = -2; byte < 16; ++byte) {
    const bool is_element = byte >= 0 && byte < 14 && byte / 2 != 3;
    EXPECT_NE(complaint_after(kX, byte), "") << byte;
    EXPECT_EQ(complaint_after(kY, byte).empty(), is_element) << byte;
    EXPECT_EQ(complaint_after(kWorkspace, byte).empty(), byte >= 0 && byte < 10) << byte;
  }
}

TEST_F(Placing, AStrayWriteIsDescribed) {
  EXPECT_EQ(complaint_after(kX, 9), "changed its input x, first at element offset 4");
  EXPECT_EQ(complaint_after(kY, 7), "wrote between the elements of y, first at element offset 3");
  EXPECT_EQ(complaint_after(kY, -4096), "wrote before the start of y, nearest at byte -4096");
  EXPECT_EQ(complaint_after(kY, 14 + 4095),
            "wrote past the end of y, first at byte 4095 of its guard band");
  EXPECT_EQ(complaint_after(kY, 2, /*refused=*/true),
            "returned an error, but changed y, first at element offset 1");
}

TEST_F(Placing, AnInputThatAnOutputReplacesMayChangeButNotItsGaps) {
  plan_.tensors[kY].shares = kX;
  EXPECT_EQ(complaint_after(kX, 9), "");
  EXPECT_HOLDS(complaint_after(kX, 6), "between the elements of y");
}

TEST_F(Placing, OutputsAndWorkspacesStartAsPoison) {
  Placement placement(*device_, plan_);
  for (const std::byte poison : kPoisons) {
    placement.load(make_inputs(plan_), poison);
    for (const int tensor : {kY, kWorkspace}) {
      const auto* bytes = static_cast<const std::byte*>(placement.pointers()[tensor]);
      EXPECT_EQ(std::count(bytes, bytes + 10, poison), 10);
    }
  }
}

TEST_F(Placing, NullAndMisalignActOnTheNamedTensors) {
  const auto remainders = [&](const std::string& misalign) {
    const Placement placement(*device_, plan_, {.misalign = misalign});
    std::vector<uintptr_t> all;
    for (void* pointer : placement.pointers()) {
      all.push_back(reinterpret_cast<uintptr_t>(pointer) % 256);
    }
    return all;
  };
  EXPECT_EQ(remainders("none"), (std::vector<uintptr_t>{0, 0, 0}));
  EXPECT_EQ(remainders("y"), (std::vector<uintptr_t>{0, 2, 0}));
  EXPECT_EQ(remainders("all"), (std::vector<uintptr_t>{2, 2, 0}));
  const Placement placement(*device_, plan_, {.null = "x"});
  EXPECT_EQ(placement.pointers()[kX], nullptr);
  EXPECT_NE(placement.pointers()[kY], nullptr);
}

}  // namespace
}  // namespace cuinfer::harness
