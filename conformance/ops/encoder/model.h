// An encoder's weights, and what the library and the reference make of them.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include <cuinfer_reference/encoder.h>
#include <ixinfer/ext_encoder.h>

#include "conformance/core/op.h"

namespace cuinfer::harness::fused {

// Thread-safe.
class Model {
 public:
  // The arrays are in host memory, which `owner` keeps alive if it is given. With `via_device` the
  // library gets copies in device memory, which are barely aligned and are poisoned afterwards.
  explicit Model(const cuinferExtEncoderModel_t& description, std::shared_ptr<void> owner = {},
                 bool via_device = false);

  const cuinferExtEncoderModel_t& description() const { return description_; }
  const reference::encoder::Encoder& reference() const { return reference_; }

  // One for each library, which all threads share. Null if the library refuses the model.
  cuinferExtEncoder_t encoder(Device& device);
  // Has the library refuse it again, so that the cause is the calling thread's last error.
  cuinferStatus_t refusal(const Library& library) const;

 private:
  std::shared_ptr<cuinferExtEncoder> create(Device& device) const;

  std::shared_ptr<void> owner_;
  cuinferExtEncoderModel_t description_;
  bool via_device_;
  reference::encoder::Encoder reference_;
  std::mutex mutex_;
  std::map<const Library*, std::shared_ptr<cuinferExtEncoder>> encoders_;
};

}  // namespace cuinfer::harness::fused
