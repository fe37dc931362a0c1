// The copies of TMA, between a box of a tensor and a swizzled tile of shared memory.
#pragma once

#include <cstddef>

#include "device/cuda/tensor_map.h"

namespace cuinfer::emulator {

class Box {
 public:
  // Made inside a kernel.
  Box(const void* shared, const CUtensorMap& map, BoxCorner corner);

  int bytes() const;
  bool touches_tensor() const;
  void poison() const;
  void load() const;
  void store() const;

 private:
  // Calls visit(piece of the tile, its 16 bytes of the tensor or null).
  template <class Visit>
  void for_each_piece(Visit visit) const;

  std::byte* tile_;
  ByteTensor tensor_;
  int lines_;
  BoxCorner corner_;
};

}  // namespace cuinfer::emulator
