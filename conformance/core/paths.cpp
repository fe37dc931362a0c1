#include "conformance/core/paths.h"

namespace cuinfer::harness {
namespace {

std::filesystem::path install_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

}  // namespace

std::filesystem::path library_folder() { return install_prefix() / "lib"; }

std::filesystem::path data_folder() { return install_prefix() / "share/cuinfer"; }

std::filesystem::path config_folder() {
  return std::filesystem::weakly_canonical(data_folder() / "configs");
}

}  // namespace cuinfer::harness
