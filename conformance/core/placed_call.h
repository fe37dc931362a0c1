// One API call with its tensors in device memory.
#pragma once

#include <cstdint>
#include <map>

#include "conformance/core/call.h"
#include "conformance/core/execution_subject.h"
#include "conformance/core/placement.h"

namespace cuinfer::harness {

// A case's inputs, and more from other seeds as they are asked for.
class DataSets {
 public:
  DataSets(const Problem& problem, const Plan& plan, const Tensors& inputs, uint64_t seed)
      : problem_(problem), plan_(plan), seed_(seed), sets_{{0, inputs}} {}

  const Tensors& get(int index);

 private:
  const Problem& problem_;
  const Plan& plan_;
  uint64_t seed_;
  std::map<int, Tensors> sets_;
};

class PlacedCall final : public Subject {
 public:
  PlacedCall(Device& device, const Problem& problem, const Plan& plan, const CommonArgs& common,
             DataSets& data)
      : device_(device),
        data_(data),
        placement_(device, plan, common),
        call_(bind_with_stages(problem, device, placement_.pointers())) {}

  Placement& placement() { return placement_; }

  Device& device() const override { return device_; }
  void load(int data_set) override { placement_.load(data_.get(data_set)); }
  std::vector<std::span<std::byte>> memory() const override { return placement_.memory(); }
  cuinferStatus_t call() const override { return call_(); }
  Tensors download_outputs() const override { return placement_.download_outputs(); }

 private:
  Device& device_;
  DataSets& data_;
  Placement placement_;
  Call call_;
};

}  // namespace cuinfer::harness
