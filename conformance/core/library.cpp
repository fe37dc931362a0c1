// Library, from backend.h.
#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <filesystem>

#include <fmt/format.h>
#include <ixinfer_ext.h>

#include "conformance/core/backend.h"
#include "conformance/core/errors.h"

// Null in a library that lacks it.
#define CUINFER_EXTENSION(name) reinterpret_cast<decltype(&(name))>(find(#name))

namespace cuinfer::harness {
namespace {

std::string build_id_in(const char* notes, const ElfW(Phdr) & segment) {
  const size_t align = segment.p_align == 8 ? 8 : 4;
  const auto padded = [align](size_t size) { return (size + align - 1) / align * align; };
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes + at, sizeof note);
    const size_t contents = padded(at + sizeof note + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
        std::memcmp(notes + at + sizeof note, "GNU", 4) == 0) {
      std::string hex;
      for (const char c : std::string_view(notes + contents, note.n_descsz)) {
        hex += fmt::format("{:02x}", static_cast<unsigned char>(c));
      }
      return hex;
    }
    at = padded(contents + note.n_descsz);
  }
  return {};
}

// From the loaded image, since the file may have been replaced by now.
std::string build_id_of(void* handle) {
  struct Search {
    link_map* image = nullptr;
    std::string id;
  } search;
  if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&search.image)) != 0) return {};
  dl_iterate_phdr(
      [](dl_phdr_info* image, size_t, void* data) {
        auto& [wanted, id] = *static_cast<Search*>(data);
        if (image->dlpi_addr != wanted->l_addr) return 0;
        for (const ElfW(Phdr) & segment : std::span(image->dlpi_phdr, image->dlpi_phnum)) {
          if (segment.p_type != PT_NOTE || !id.empty()) continue;
          // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
          id = build_id_in(reinterpret_cast<const char*>(image->dlpi_addr + segment.p_vaddr),
                           segment);
        }
        return 1;
      },
      &search);
  return search.id;
}

std::string text_from(const char* (*getter)()) {
  const char* text = getter != nullptr ? getter() : nullptr;
  return text != nullptr ? text : "";
}

}  // namespace

// Never unloaded: a library's threads and thread-local destructors may outlast this object.
Library::Library(const std::string& path)
    : path_(std::filesystem::absolute(path).lexically_normal().string()) {
  handle_ = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) throw UsageError(fmt::format("cannot load the library: {}", dlerror()));
  build_id_ = build_id_of(handle_);
}

void* Library::find(const char* symbol) const { return dlsym(handle_, symbol); }

void* Library::require(const char* symbol) const {
  void* const address = find(symbol);
  if (address == nullptr) throw MissingSymbol(symbol);
  return address;
}

std::vector<Implementation> Library::implementations(const std::string& function) const {
  const auto get_count = CUINFER_EXTENSION(cuinferExtGetImplementationCount);
  const auto get = CUINFER_EXTENSION(cuinferExtGetImplementation);
  int count = 0;
  if (get_count == nullptr || get == nullptr ||
      get_count(function.c_str(), &count) != CUINFER_STATUS_SUCCESS) {
    return {};
  }
  std::vector<Implementation> list;
  for (int index = 0; index < count; ++index) {
    const char* name = nullptr;
    int runs_here = 0;
    if (get(function.c_str(), index, &name, &runs_here) != CUINFER_STATUS_SUCCESS) {
      throw std::runtime_error("cannot list the implementations of " + function + ": " +
                               last_error());
    }
    list.push_back({name, runs_here != 0});
  }
  return list;
}

void Library::force(const std::string& implementation) const {
  const auto set = CUINFER_EXTENSION(cuinferExtForceImplementation);
  const bool done = set != nullptr && set(implementation.c_str()) == CUINFER_STATUS_SUCCESS;
  if (!done && !implementation.empty()) {
    throw UsageError(fmt::format("the library has no implementation \"{}\"", implementation));
  }
}

std::string Library::last_implementation() const {
  return text_from(CUINFER_EXTENSION(cuinferExtGetLastImplementation));
}

std::string Library::last_error() const {
  return text_from(CUINFER_EXTENSION(cuinferExtGetLastErrorMessage));
}

bool Library::set_reversed(bool reversed) const {
  const auto set = CUINFER_EXTENSION(cuinferExtSetEmulatorReversed);
  return set != nullptr && set(reversed ? 1 : 0) == CUINFER_STATUS_SUCCESS;
}

}  // namespace cuinfer::harness
