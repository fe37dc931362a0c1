#include "conformance/core/placement.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/host.h"
#include "conformance/core/layout.h"

namespace cuinfer::harness {
namespace {

constexpr int64_t kGuardBytes = 4096;

bool is_named(const std::string& choice, const TensorSpec& spec) {
  return choice == "all" || choice == spec.name;
}

HostTensor raw_bytes(int64_t count) {
  return HostTensor({.type = Type::u8, .axes = dense({{"byte", count}})});
}

}  // namespace

bool is_filled(const TensorSpec& spec) {
  return !spec.absent && (spec.role == Role::input || spec.role == Role::in_out);
}

int owner_of(const std::vector<TensorSpec>& specs, int tensor) {
  while (specs[tensor].shares >= 0) tensor = specs[tensor].shares;
  return tensor;
}

bool is_judged(const TensorSpec& spec) {
  return !spec.absent && (spec.role == Role::output || spec.role == Role::in_out);
}

Tensors make_inputs(const Plan& plan) {
  Tensors tensors;
  for (const TensorSpec& spec : plan.tensors) {
    if (!is_filled(spec)) {
      tensors.emplace_back(spec, HostTensor());
    } else if (spec.shares >= 0 && is_filled(plan.tensors[spec.shares])) {
      tensors.push_back(HostTensor(spec, tensors[spec.shares]));
    } else {
      tensors.emplace_back(spec);
    }
  }
  return tensors;
}

Tensors with_outputs(Tensors inputs, const Tensors& outputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].spec().role == Role::output) inputs[i] = outputs[i];
  }
  return inputs;
}

int64_t device_bytes(const Plan& plan) {
  std::vector<int64_t> by_owner(plan.tensors.size());
  for (int i = 0; i < std::ssize(plan.tensors); ++i) {
    if (plan.tensors[i].absent) continue;
    int64_t& bytes = by_owner[owner_of(plan.tensors, i)];
    bytes = std::max(bytes, plan.tensors[i].span_bytes() + 2 * kGuardBytes);
  }
  int64_t total = 0;
  for (const int64_t bytes : by_owner) total += bytes;
  return total;
}

void require_named_tensors(const Plan& plan, const CommonArgs& common) {
  std::vector<std::string> choices = {"none", "all"};
  for (const TensorSpec& spec : plan.tensors) choices.push_back(spec.name);
  parse_choice("null", choices, common.null);
  parse_choice("misalign", choices, common.misalign);
}

Placement::Placement(Device& device, const Plan& plan, const CommonArgs& common)
    : device_(&device),
      guard_bytes_(device.exact_allocations() ? 0 : kGuardBytes),
      specs_(plan.tensors),
      pointers_(plan.tensors.size(), nullptr) {
  require_named_tensors(plan, common);
  buffers_.resize(specs_.size());
  for (int i = 0; i < std::ssize(specs_); ++i) {
    const TensorSpec& spec = specs_[i];
    if (spec.absent) continue;
    Buffer& buffer = buffers_[owner_of(specs_, i)];
    buffer.tensors.push_back(i);
    buffer.bytes = std::max(buffer.bytes, spec.span_bytes());
  }
  std::erase_if(buffers_, [](const Buffer& buffer) { return buffer.tensors.empty(); });

  for (Buffer& buffer : buffers_) {
    bool moved = false;
    int element_size = 1;
    for (const int i : buffer.tensors) {
      // A workspace has no elements, and its users expect it as an allocator gives it.
      const bool exempt = specs_[i].role == Role::workspace && common.misalign == "all";
      moved = moved || (is_named(common.misalign, specs_[i]) && !exempt);
      element_size = std::max(element_size, size_of(specs_[i].type));
    }
    buffer.front = guard_bytes_ + (moved ? element_size : 0);
    buffer.memory = device.allocate(buffer.front + buffer.bytes + guard_bytes_);
    for (const int i : buffer.tensors) {
      if (!is_named(common.null, specs_[i])) pointers_[i] = buffer.data();
    }
  }
}

std::vector<std::span<std::byte>> Placement::memory() const {
  std::vector<std::span<std::byte>> parts;
  parts.reserve(buffers_.size());
  for (const Buffer& buffer : buffers_) parts.emplace_back(buffer.data(), buffer.bytes);
  return parts;
}

HostTensor Placement::initial_bytes(const Buffer& buffer, const Tensors& inputs) const {
  for (const int i : buffer.tensors) {
    if (is_filled(specs_[i]) && specs_[i].span_bytes() == buffer.bytes && !has_gaps(specs_[i])) {
      return inputs[i];
    }
  }
  HostTensor image = raw_bytes(buffer.bytes);
  set_bytes(image.bytes(), poison_);
  for (const int i : buffer.tensors) {
    if (is_filled(specs_[i])) {
      copy_elements(specs_[i], image.bytes().data(), inputs[i].bytes().data());
    }
  }
  return image;
}

void Placement::load(const Tensors& inputs, std::byte poison) {
  poison_ = poison;
  for (const Buffer& buffer : buffers_) {
    if (std::ranges::none_of(buffer.tensors, [&](int i) { return is_filled(specs_[i]); })) {
      device_->set(buffer.memory.get(), poison, buffer.front + buffer.bytes + guard_bytes_);
      continue;
    }
    device_->set(buffer.memory.get(), poison, buffer.front);
    device_->set(buffer.data() + buffer.bytes, poison, guard_bytes_);
    device_->upload(buffer.data(), initial_bytes(buffer, inputs).bytes());
  }
}

Tensors Placement::download_outputs() const {
  Tensors outputs;
  for (const TensorSpec& spec : specs_) outputs.emplace_back(spec, HostTensor());
  for (const Buffer& buffer : buffers_) {
    for (const int i : buffer.tensors) {
      if (!is_judged(specs_[i])) continue;
      outputs[i] = HostTensor(specs_[i]);
      device_->download(outputs[i].bytes(), buffer.data());
    }
  }
  return outputs;
}

std::string Placement::check_guards(const Buffer& buffer) const {
  const std::string& name = specs_[buffer.tensors.back()].name;
  const auto is_written = [this](std::byte value) { return value != poison_; };

  std::vector<std::byte> band(guard_bytes_);
  device_->download(band, buffer.data() + buffer.bytes);
  if (const auto at = std::find_if(band.begin(), band.end(), is_written); at != band.end()) {
    return fmt::format("wrote past the end of {}, first at byte {} of its guard band", name,
                       at - band.begin());
  }
  band.resize(buffer.front);
  device_->download(band, buffer.memory.get());
  if (const auto at = std::find_if(band.rbegin(), band.rend(), is_written); at != band.rend()) {
    return fmt::format("wrote before the start of {}, nearest at byte -{}", name,
                       at - band.rbegin() + 1);
  }
  return {};
}

std::string Placement::check_data(const Buffer& buffer, const Tensors& inputs,
                                  const Tensors& outputs, bool call_refused) const {
  std::vector<int> written;
  for (const int i : buffer.tensors) {
    if (specs_[i].role == Role::workspace) return {};
    if (call_refused || !is_judged(specs_[i])) continue;
    if (specs_[i].span_bytes() == buffer.bytes && !has_gaps(specs_[i])) return {};
    written.push_back(i);
  }

  HostTensor actual;
  if (!written.empty() && std::ssize(outputs[written[0]].bytes()) == buffer.bytes) {
    actual = outputs[written[0]];
  } else {
    actual = raw_bytes(buffer.bytes);
    device_->download(actual.bytes(), buffer.data());
  }
  HostTensor allowed = initial_bytes(buffer, inputs);
  if (!written.empty()) {
    const HostTensor initial = std::exchange(allowed, raw_bytes(buffer.bytes));  // maybe an input's
    copy_bytes(allowed.bytes(), initial.bytes().data());
    for (const int i : written) {
      copy_elements(specs_[i], allowed.bytes().data(), actual.bytes().data());
    }
  }

  const int64_t at = first_difference(actual.bytes(), allowed.bytes().data());
  if (at < 0) return {};
  const TensorSpec& spec = specs_[written.empty() ? buffer.tensors[0] : written[0]];
  const char* what = !written.empty() ? "wrote between the elements of"
                     : call_refused   ? "returned an error, but changed"
                                      : "changed its input";
  return fmt::format("{} {}, first at element offset {}", what, spec.name, at / size_of(spec.type));
}

std::string Placement::find_stray_write(const Tensors& inputs, const Tensors& outputs,
                                        bool call_refused) const {
  for (const Buffer& buffer : buffers_) {
    std::string found = check_guards(buffer);
    if (found.empty()) found = check_data(buffer, inputs, outputs, call_refused);
    if (!found.empty()) return found;
  }
  return {};
}

}  // namespace cuinfer::harness
