// The arrays of a call: their description, and their bytes on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <cuinfer_reference/element.h>

namespace cuinfer::harness {

using reference::Rounding;
using reference::Type;

// Index i adds i * stride elements to an offset. On a blocked axis, such as COL32's columns, it
// adds (i / block) * block_stride + (i % block) * stride.
struct Axis {
  std::string name;
  int64_t size = 0;
  int64_t stride = 0;
  int64_t block = 0;
  int64_t block_stride = 0;
};

// Gives the axes row-major strides. A negative size, which error cases pass, counts as zero.
std::vector<Axis> dense(std::vector<Axis> axes);

enum class Role {
  input,      // filled; must come back unchanged unless an output shares its memory
  output,     // poisoned, then judged
  in_out,     // filled, then judged
  workspace,  // poisoned; only its guard bands are checked
};

// How to tell that an expected output is too dull to catch a fault.
enum class Vacuity {
  by_element,  // nearly all elements are zero, saturated or equal
  by_row,      // nearly all runs along the last axis are; for outputs that are rightly sparse
  never,       // masks and the like, beside an output that is checked
};

struct TensorSpec {
  std::string name;
  Type type = Type::f32;
  Role role = Role::input;
  std::vector<Axis> axes;  // logical order; bytes that no index reaches must stay untouched
  Rounding rounding = Rounding::nearest_even;
  Vacuity vacuity = Vacuity::by_element;
  bool absent = false;  // the call gets a null pointer
  int shares = -1;      // the index of an earlier tensor whose pointer this one is given

  int64_t elements() const;
  int64_t span_bytes() const;  // from the first element to the end of the last
  // Elements from the start to the one with this row-major logical index.
  int64_t offset_of(int64_t index) const;
};

// A tensor's bytes, in the layout that the library sees.
class HostTensor {
 public:
  HostTensor() = default;
  explicit HostTensor(TensorSpec spec);  // the bytes are left unset
  // A view of the bytes of `storage`, which must be large enough. With none, a spec alone.
  HostTensor(TensorSpec spec, const HostTensor& storage);

  const TensorSpec& spec() const { return spec_; }
  std::span<std::byte> bytes() { return {bytes_.get(), size_}; }
  std::span<const std::byte> bytes() const { return {bytes_.get(), size_}; }
  reference::Array array() const;  // null if the tensor is absent

  // Consecutive elements in logical order, from row-major index `first`.
  void read(int64_t first, std::span<double> out) const;
  void write(int64_t first, std::span<const double> values);

 private:
  TensorSpec spec_;
  std::shared_ptr<std::byte[]> bytes_;
  size_t size_ = 0;
};

// In the order of Plan::tensors. Only inputs and in_outs hold bytes before the call.
using Tensors = std::vector<HostTensor>;

}  // namespace cuinfer::harness
