#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include "core/backends/messages/wires/mpi/plugin.h"
#include "weft/error.h"

namespace weft::core::mpi {
namespace {

// Beside libweft.so. A program that has the library within it, as weft does, looks in the lib/
// beside its own folder.
std::filesystem::path plugin_place() {
  constexpr const char* kName = "libweft_mpi.so";
  Dl_info symbol{};
  link_map* holder = nullptr;
  dladdr1(kName, &symbol, reinterpret_cast<void**>(&holder), RTLD_DL_LINKMAP);
  if (holder != nullptr && *holder->l_name != '\0') {
    return std::filesystem::path(holder->l_name).replace_filename(kName);
  }
  std::error_code error;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", error);
  return error ? kName : program.parent_path().parent_path() / "lib" / kName;
}

}  // namespace

std::optional<std::filesystem::path> plugin_file() {
  const std::filesystem::path file = plugin_place();
  std::error_code ignored;
  return exists(file, ignored) ? std::optional(file) : std::nullopt;
}

std::shared_ptr<Wire> open_wire(std::chrono::milliseconds timeout) {
  if (!plugin_file()) {
    throw Error(ErrorCode::kUnavailable,
                fmt::format("connect: {} is missing; the wheel has none. Use the back end tcp, or "
                            "install weft from source and keep its bin/ and lib/ together.",
                            plugin_place().string()));
  }
  // Global, since MPI's own plug-ins look for its symbols there.
  void* const plugin = dlopen(plugin_place().c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* const open = plugin != nullptr ? dlsym(plugin, "weft_open_mpi_wire") : nullptr;
  if (open == nullptr) {
    throw Error(ErrorCode::kUnavailable,
                fmt::format("connect: cannot load MPI: {}. Install the MPI that weft was built "
                            "with.",
                            dlerror()));
  }
  return std::shared_ptr<Wire>(reinterpret_cast<decltype(&weft_open_mpi_wire)>(open)(timeout));
}

}  // namespace weft::core::mpi
