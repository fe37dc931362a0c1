// What the library needs to know of the GPU, and its scratch memory. The emulator has a twin of
// each.
#pragma once

#include <cstddef>

#include <cuda_runtime.h>

namespace cuinfer {

struct Card {
  int ordinal = 0;
  int architecture = 0;  // 90 for sm_90
  int multiprocessors = 0;
  int shared_bytes = 0;  // the most that one block can ask for

  bool is_hopper() const { return architecture == 90; }
};

// The calling thread's device. Throws if there is none, or if it is older than sm_80.
const Card& current_card();

// Device memory that is taken and given back in stream order, so a graph can capture it.
class Scratch {
 public:
  Scratch(size_t bytes, cudaStream_t stream);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <class T>
  T* as() const {
    return static_cast<T*>(memory_);
  }

 private:
  void* memory_ = nullptr;
  cudaStream_t stream_;
};

}  // namespace cuinfer
