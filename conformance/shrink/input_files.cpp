#include "conformance/shrink/input_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/chain.h"
#include "conformance/core/errors.h"
#include "conformance/core/layout.h"
#include "conformance/core/npy.h"
#include "conformance/core/placement.h"
#include "conformance/core/text.h"

namespace cuinfer::harness {
namespace {

namespace fs = std::filesystem;

// Mapped and not read, since a case's share of memory has no room for a file of any size.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path) {
    std::error_code error;
    if (!fs::is_regular_file(path, error)) throw UsageError("is not a file");
    size_ = fs::file_size(path);
    if (size_ == 0) return;
    const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    start_ = file < 0 ? MAP_FAILED : ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file, 0);
    error = {errno, std::generic_category()};
    if (file >= 0) ::close(file);
    if (start_ == MAP_FAILED) throw UsageError("cannot be read: " + error.message());
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() {
    if (size_ > 0) ::munmap(start_, size_);
  }

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  size_t size_ = 0;
};

// The number of elements up to and including each axis, and 1.
std::set<int64_t> running_products(const std::vector<int64_t>& shape) {
  std::set<int64_t> products = {1};
  int64_t product = 1;
  for (const int64_t size : shape) products.insert(product *= size);
  return products;
}

// One shape may join neighbouring axes of the other, and axes of size 1 do not count. So a flat
// array fits, and a transposed one does not.
void require_shape(const NpyArray& array, const TensorSpec& spec) {
  if (array.elements() == spec.elements()) {
    if (array.elements() == 0) return;
    const std::set<int64_t> given = running_products(array.shape);
    const std::set<int64_t> wanted = running_products(shape_of(spec));
    if (std::ranges::includes(given, wanted) || std::ranges::includes(wanted, given)) return;
  }
  std::vector<std::string> axes;
  axes.reserve(spec.axes.size());
  for (const Axis& axis : spec.axes) axes.push_back(axis.name);
  throw UsageError(fmt::format("has shape {}, but {} is [{}] = {}", shape_text(array.shape),
                               spec.name, join(axes, ", "), shape_text(shape_of(spec))));
}

// A float may be rounded to a narrower float. All else must keep its value, or unquantised data and
// raw bits would pass for something that they are not.
void require_values(const NpyArray& array, const TensorSpec& spec, int64_t first,
                    std::span<const double> values) {
  const bool rounds =
      (array.kind == NpyArray::Kind::floating || array.kind == NpyArray::Kind::bfloat16) &&
      spec.type != Type::i8 && spec.type != Type::u8 && spec.type != Type::i32;
  for (int64_t index = first; const double value : values) {
    const double stored = round_to(spec.type, Rounding::nearest_even, value);
    if (rounds ? std::isinf(stored) != std::isinf(value) : stored != value) {
      throw UsageError(fmt::format(
          "has the {} value {} at {}, which {} cannot hold as it is {}", array.type_name(), value,
          shape_text(coordinates_of(spec, index)), spec.name, name_of(spec.type)));
    }
    ++index;
  }
}

// The tensor that a file's name stands for.
int tensor_of(const Op& op, const Plan& plan, const fs::path& file) {
  const std::string name = lower_case(file.stem().string());
  const auto spec = std::ranges::find(plan.tensors, name, &TensorSpec::name);
  if (spec != plan.tensors.end() && is_replaceable(op, *spec)) {
    return static_cast<int>(spec - plan.tensors.begin());
  }
  std::vector<std::string> names;
  for (const TensorSpec& other : plan.tensors) {
    if (is_replaceable(op, other)) names.push_back(other.name);
  }
  const std::string reason =
      spec == plan.tensors.end() ? "no tensor of the op" + did_you_mean(name, names)
      : spec->absent             ? "a tensor that this case does not pass"
      : is_filled(*spec)         ? fmt::format("a scale, which is given as {}=NUMBER", name)
                                 : "a tensor that this case does not read";
  throw UsageError(fmt::format("{} names {}; the inputs are {}", printable(file.string()), reason,
                               names.empty() ? "none" : join(names, ", ")));
}

// By tensor. Hidden files, such as macOS leaves beside each real one, are passed over.
std::map<int, fs::path> find_files(const Op& op, const Plan& plan, const fs::path& folder) {
  const std::string shown = printable(folder.string());
  std::error_code error;
  const std::set<fs::path> listing(fs::directory_iterator(folder, error), {});
  if (error) {
    throw UsageError(fmt::format("cannot read the folder {}: {}", shown, error.message()));
  }
  std::map<int, fs::path> files;
  for (const fs::path& file : listing) {
    if (file.filename().string().starts_with('.')) continue;
    if (!equal_in_any_case(file.extension().string(), ".npy")) continue;
    const auto [entry, is_new] = files.emplace(tensor_of(op, plan, file), file);
    if (!is_new) {
      throw UsageError(
          fmt::format("{} has two files for {}", shown, plan.tensors[entry->first].name));
    }
  }
  if (files.empty()) {
    const bool is_dump = listing.contains(folder / "inputs");
    throw UsageError(fmt::format("{} holds no .npy file{}", shown,
                                 is_dump ? "; did you mean its folder \"inputs\"?" : ""));
  }
  return files;
}

class ProblemWithFiles final : public Problem {
 public:
  ProblemWithFiles(const Op& op, std::unique_ptr<Problem> inner, const fs::path& folder)
      : inner_(std::move(inner)) {
    const Plan plan = inner_->plan();
    files_ = find_files(op, plan, folder);
    for (const auto& [tensor, file] : files_) load(file, tensor, plan.tensors[tensor], nullptr);
  }

  void fill(Tensors& tensors, uint64_t seed) const override {
    inner_->fill(tensors, seed);
    for (const auto& [tensor, file] : files_) {
      load(file, tensor, tensors[tensor].spec(), &tensors[tensor]);
    }
    inner_->derive(tensors);
  }

  Plan plan() const override { return inner_->plan(); }
  void size_workspaces(Device& device, Plan& plan) const override {
    inner_->size_workspaces(device, plan);
  }
  void require_valid(int tensor, std::span<const double> values) const override {
    inner_->require_valid(tensor, values);
  }
  void derive(Tensors& tensors) const override { inner_->derive(tensors); }
  void calibrate(const Tensors& inputs) override { inner_->calibrate(inputs); }
  std::vector<Setting> calibrated() const override { return inner_->calibrated(); }
  Call bind(Device& device, std::span<void* const> pointers) const override {
    return inner_->bind(device, pointers);
  }
  Call bind_stages(Device& device, std::span<void* const> pointers) const override {
    return inner_->bind_stages(device, pointers);
  }
  void expect(const Tensors& inputs, Rows rows, const Expect& out) const override {
    inner_->expect(inputs, rows, out);
  }

 private:
  // With no `target`, it only checks.
  void load(const fs::path& path, int tensor, const TensorSpec& spec, HostTensor* target) const {
    try {
      const MappedFile file(path);
      const NpyArray array = parse_npy(file.bytes());
      require_shape(array, spec);
      std::vector<double> values;
      for (int64_t first = 0; first < array.elements(); first += std::ssize(values)) {
        values.resize(std::min<int64_t>(4096, array.elements() - first));
        array.read(first, values);
        require_values(array, spec, first, values);
        require_valid(tensor, values);
        if (target != nullptr) target->write(first, values);
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", printable(path.string()), error.what()));
    }
  }

  std::unique_ptr<Problem> inner_;
  std::map<int, fs::path> files_;
};

}  // namespace

bool is_replaceable(const Op& op, const TensorSpec& spec) {
  const auto param = std::ranges::find(op.params, spec.name, &Param::name);
  return is_filled(spec) && (param == op.params.end() || param->kind != Param::Kind::real);
}

void accept_input_files(Op& op) {
  if (op.chain) {
    op.chain = [make = op.chain](const Args& args) {
      if (args.word("inputs").empty()) return make(args);
      throw UsageError("inputs is for single calls, and this op is a chain");
    };
    return;
  }
  op.problem = [plain = op](const Args& args) -> std::unique_ptr<Problem> {
    const std::string& folder = args.word("inputs");
    if (folder.empty()) return plain.problem(args);
    if (!args.is("expect", "success")) {
      throw UsageError("a call that must be refused reads no inputs");
    }
    return std::make_unique<ProblemWithFiles>(plain, plain.problem(args), folder);
  };
}

}  // namespace cuinfer::harness
