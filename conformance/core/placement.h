// A plan's tensors in device memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "conformance/core/common_params.h"
#include "conformance/core/op.h"

namespace cuinfer::harness {

// The first is NaN in every floating type and -1 in the signed integers. The second is a large
// number in all of them, which a maximum does not skip as it does NaN.
inline constexpr std::byte kPoisons[] = {std::byte{0xFF}, std::byte{0x5A}};

// Whether it is an output or in_out, and not absent.
bool is_judged(const TensorSpec& spec);
// Whether it is an input or in_out, and not absent.
bool is_filled(const TensorSpec& spec);

// The first of the tensors that have this one's pointer.
int owner_of(const std::vector<TensorSpec>& specs, int tensor);

// Throws UsageError if null or misalign names no tensor of the plan.
void require_named_tensors(const Plan& plan, const CommonArgs& common);

// Host tensors for Problem::fill: bytes for inputs and in_outs, a spec alone for the others.
Tensors make_inputs(const Plan& plan);

// What the reference of a staged plan reads. `outputs` is from Placement::download_outputs.
Tensors with_outputs(Tensors inputs, const Tensors& outputs);

// The device memory that a Placement of this plan takes.
int64_t device_bytes(const Plan& plan);

// Each tensor lies between two guard bands, and tensors that share a pointer share an allocation.
class Placement {
 public:
  // Of `common`, it follows null and misalign.
  Placement(Device& device, const Plan& plan, const CommonArgs& common = {});

  // For Problem::bind.
  std::span<void* const> pointers() const { return pointers_; }

  // Each allocation, without its guard bands.
  std::vector<std::span<std::byte>> memory() const;

  // Uploads inputs and in_outs. All else is poison: outputs, workspaces, gaps and guard bands.
  void load(const Tensors& inputs, std::byte poison = kPoisons[0]);

  // In the order of the plan, with bytes for outputs and in_outs alone.
  Tensors download_outputs() const;

  // Describes the first write since load() to where none belongs: a guard band, an input or a gap
  // in an output. Empty if there is none. `outputs` is from download_outputs(). With
  // `call_refused`, no output may have changed either.
  std::string find_stray_write(const Tensors& inputs, const Tensors& outputs,
                               bool call_refused = false) const;

 private:
  struct Buffer {
    DeviceMemory memory;
    int64_t front = 0;  // bytes of guard band before the data
    int64_t bytes = 0;
    std::vector<int> tensors;  // all that start at data()

    std::byte* data() const { return memory.get() + front; }
  };

  HostTensor initial_bytes(const Buffer& buffer, const Tensors& inputs) const;
  std::string check_guards(const Buffer& buffer) const;
  std::string check_data(const Buffer& buffer, const Tensors& inputs, const Tensors& outputs,
                         bool call_refused) const;

  Device* device_;
  int64_t guard_bytes_;
  std::vector<TensorSpec> specs_;
  std::vector<Buffer> buffers_;
  std::vector<void*> pointers_;
  std::byte poison_{};
};

}  // namespace cuinfer::harness
