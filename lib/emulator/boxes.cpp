#include "emulator/boxes.h"

#include <cstring>

#include "emulator/hopper.h"

namespace cuinfer {
namespace {

constexpr int kLineBytes = 128;
constexpr int kPieceBytes = 16;

// What the emulator keeps in a CUtensorMap.
struct Description {
  ByteTensor tensor;
  int box_lines;
};
static_assert(sizeof(Description) <= sizeof(CUtensorMap));

}  // namespace

// It refuses what the driver does, and lines that end inside a piece.
CUtensorMap tensor_map(const ByteTensor& tensor, int box_lines) {
  bool is_valid = aligned({tensor.data}, kPieceBytes) && tensor.line_bytes > 0 &&
                  tensor.line_bytes % kPieceBytes == 0 && box_lines > 0 && box_lines <= 256;
  for (const auto [size, stride] : tensor.axes) {
    is_valid &= size > 0 && stride > 0 && stride % kPieceBytes == 0 && stride < int64_t{1} << 40;
  }
  if (!is_valid) fail(CUINFER_STATUS_EXECUTION_FAILED, "emulator: a tensor map is out of limits");
  const Description description = {tensor, box_lines};
  CUtensorMap map = {};
  std::memcpy(&map, &description, sizeof(description));
  return map;
}

namespace emulator {

Box::Box(const void* shared, const CUtensorMap& map, BoxCorner corner) : corner_(corner) {
  Description description;
  std::memcpy(&description, &map, sizeof(description));
  tensor_ = description.tensor;
  lines_ = description.box_lines;
  if (shared_address(shared) % (8 * kLineBytes) != 0 || corner.byte % kPieceBytes != 0) {
    fault("misaligned box");
  }
  tile_ = shared_bytes_at(shared_address(shared), bytes());
}

int Box::bytes() const { return lines_ * kLineBytes; }

template <class Visit>
void Box::for_each_piece(Visit visit) const {
  for (int offset = 0; offset < bytes(); offset += kPieceBytes) {
    const int byte = corner_.byte + offset % kLineBytes;
    const int64_t place[] = {int64_t{corner_.line} + offset / kLineBytes, corner_.plane,
                             corner_.batch};
    bool inside = byte >= 0 && byte < tensor_.line_bytes;
    // A number, as a tensor's corner need not lie in its array.
    uintptr_t address = reinterpret_cast<uintptr_t>(tensor_.data) + byte;
    for (int axis = 0; axis < 3; ++axis) {
      inside &= place[axis] >= 0 && place[axis] < tensor_.axes[axis].size;
      address += static_cast<uintptr_t>(place[axis]) * tensor_.axes[axis].stride;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    visit(tile_ + swizzled(offset), inside ? reinterpret_cast<void*>(address) : nullptr);
  }
}

bool Box::touches_tensor() const {
  bool touches = false;
  for_each_piece([&](const void* /*shared*/, const void* global) { touches |= global != nullptr; });
  return touches;
}

void Box::poison() const { std::memset(tile_, 0xFF, bytes()); }

void Box::load() const {
  for_each_piece([](void* shared, const void* global) {
    if (global != nullptr) {
      std::memcpy(shared, global, kPieceBytes);
    } else {
      std::memset(shared, 0, kPieceBytes);
    }
  });
}

void Box::store() const {
  for_each_piece([](const void* shared, void* global) {
    if (global != nullptr) std::memcpy(global, shared, kPieceBytes);
  });
}

}  // namespace emulator
}  // namespace cuinfer
