#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "core/backends/mpi/wire.h"
#include "weft/error.h"

namespace weft::core::mpi {
namespace {

// In the lib/ beside the program's folder, or else where it was built.
std::filesystem::path plugin_path() {
  const std::filesystem::path built = WEFT_MPI_PLUGIN;
  std::error_code ignored;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const auto beside = program.parent_path().parent_path() / "lib" / built.filename();
  return beside.is_absolute() && std::filesystem::exists(beside, ignored) ? beside : built;
}

}  // namespace

std::shared_ptr<Wire> open_wire(std::chrono::milliseconds timeout) {
  // Global, since MPI's own plug-ins look for its symbols there.
  void* const plugin = dlopen(plugin_path().c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* const open = plugin != nullptr ? dlsym(plugin, "weft_open_mpi_wire") : nullptr;
  if (open == nullptr) {
    throw Error(ErrorCode::kUnavailable,
                fmt::format("connect: cannot load MPI: {}. Install the MPI that weft was built "
                            "with, and keep weft's lib/ beside its bin/.",
                            dlerror()));
  }
  return std::shared_ptr<Wire>(reinterpret_cast<decltype(&weft_open_mpi_wire)>(open)(timeout));
}

}  // namespace weft::core::mpi
