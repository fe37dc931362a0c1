#include "conformance/core/tensor.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/host.h"
#include "conformance/core/layout.h"

namespace cuinfer::harness {
namespace {

// Sizes stop here, beyond any machine's memory, so that an absurd case is skipped and does not
// wrap.
constexpr int64_t kSizeLimit = int64_t{1} << 52;

int64_t limited_product(int64_t one, int64_t other) {
  int64_t product = 0;
  return __builtin_mul_overflow(one, other, &product) ? kSizeLimit
                                                      : std::clamp<int64_t>(product, 0, kSizeLimit);
}

void require_range(const HostTensor& tensor, int64_t first, int64_t count) {
  if (count == 0) return;
  if (tensor.bytes().empty() || first < 0 || first + count > tensor.spec().elements()) {
    throw std::logic_error(fmt::format("tensor {} holds no elements {} to {}", tensor.spec().name,
                                       first, first + count - 1));
  }
}

}  // namespace

std::vector<Axis> dense(std::vector<Axis> axes) {
  int64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    axis->size = std::max<int64_t>(axis->size, 0);
    axis->stride = stride;
    stride = limited_product(stride, axis->size);
  }
  return axes;
}

int64_t TensorSpec::elements() const {
  int64_t count = 1;
  for (const Axis& axis : axes) count = limited_product(count, std::max<int64_t>(axis.size, 0));
  return count;
}

int64_t TensorSpec::span_bytes() const {
  if (elements() == 0) return 0;
  int64_t last = 0;
  for (const Axis& axis : axes) {
    const int64_t index = axis.size - 1;
    last += limited_product(axis.block > 0 ? index % axis.block : index, axis.stride);
    if (axis.block > 0) last += limited_product(index / axis.block, axis.block_stride);
  }
  return limited_product(last + 1, size_of(type));
}

int64_t TensorSpec::offset_of(int64_t index) const {
  int64_t offset = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend() && index > 0; ++axis) {
    const int64_t i = index % axis->size;
    index /= axis->size;
    offset += axis->block > 0
                  ? i / axis->block * axis->block_stride + i % axis->block * axis->stride
                  : i * axis->stride;
  }
  return offset;
}

HostTensor::HostTensor(TensorSpec spec) : spec_(std::move(spec)) {
  if (spec_.absent) return;
  size_ = spec_.span_bytes();
  bytes_ = allocate_host(spec_.span_bytes());
}

HostTensor::HostTensor(TensorSpec spec, const HostTensor& storage) : spec_(std::move(spec)) {
  if (spec_.absent || !storage.bytes_) return;
  size_ = spec_.span_bytes();
  bytes_ = storage.bytes_;
  if (size_ > storage.size_) {
    throw std::logic_error(spec_.name + " does not fit in the bytes of " + storage.spec_.name);
  }
}

reference::Array HostTensor::array() const { return {bytes_.get(), spec_.type}; }

void HostTensor::read(int64_t first, std::span<double> out) const {
  require_range(*this, first, std::ssize(out));
  for_each_stretch(spec_, first, std::ssize(out),
                   [&](int64_t done, int64_t offset, int64_t stride, int64_t length) {
                     array().read(offset, stride, out.subspan(done, length));
                   });
}

void HostTensor::write(int64_t first, std::span<const double> values) {
  require_range(*this, first, std::ssize(values));
  for_each_stretch(spec_, first, std::ssize(values),
                   [&](int64_t done, int64_t offset, int64_t stride, int64_t length) {
                     reference::write(bytes_.get(), spec_.type, offset, stride,
                                      values.subspan(done, length));
                   });
}

}  // namespace cuinfer::harness
