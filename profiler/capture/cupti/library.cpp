#include "profiler/capture/cupti/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace weft::capture {
namespace {

/// CUPTI 13 needs a driver that is as new.
bool driver_is_before_13() {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (driver == nullptr) return false;
  const auto get_version =
      reinterpret_cast<decltype(&cuDriverGetVersion)>(dlsym(driver, "cuDriverGetVersion"));
  int version = 0;
  return get_version != nullptr && get_version(&version) == CUDA_SUCCESS && version < 13'000;
}

/// Where the loader looks; the toolkit's extras/, where it does not; and NVIDIA's wheels.
std::vector<std::string> cupti_folders() {
  std::vector<std::string> folders = {"", WEFT_CUPTI_FOLDER "/"};
  const char* const path = std::getenv("WEFT_GPU_LIBRARY_PATH");  // NOLINT(concurrency-mt-unsafe)
  std::istringstream listed(path != nullptr ? path : "");
  for (std::string folder; std::getline(listed, folder, ':');) folders.push_back(folder + '/');
  return folders;
}

}  // namespace

void* Cupti::open() {
  // Two CUPTIs in one process do not work, and a PyTorch wheel has already loaded its own.
  for (const char* soname : {"libcupti.so.12", "libcupti.so.13"}) {
    if (void* library = dlopen(soname, RTLD_NOW | RTLD_NOLOAD)) return library;
  }
  for (const std::string soname : {"libcupti.so.13", "libcupti.so.12"}) {
    if (soname.ends_with("13") && driver_is_before_13()) continue;
    for (const std::string& folder : cupti_folders()) {
      if (void* library = dlopen((folder + soname).c_str(), RTLD_NOW)) return library;
    }
  }
  throw std::runtime_error(
      "no libcupti.so.12 or libcupti.so.13 that suits the driver can be loaded. Add its folder, "
      "often the toolkit's extras/CUPTI/lib64, to LD_LIBRARY_PATH");
}

Cupti::Symbol Cupti::optional(const char* name) const { return {dlsym(library_, name)}; }

Cupti::Symbol Cupti::required(const char* name) const {
  if (const Symbol symbol = optional(name); symbol.address != nullptr) return symbol;
  throw std::runtime_error(std::string("this CUPTI has no ") + name + ". Install a newer one");
}

std::uint32_t Cupti::checked_version() const {
  // The fields that weft reads have the same places from CUDA 12.0 to 12.9, and in CUDA 13, whose
  // versions are 13xxxx.
  constexpr std::uint32_t kFirstOfCuda12 = 18;
  constexpr std::uint32_t kLastOfCuda12 = 28;
  const decltype(&cuptiGetVersion) get_version = required("cuptiGetVersion");
  std::uint32_t found = 0;
  check(get_version(&found), "cuptiGetVersion");
  if ((found >= kFirstOfCuda12 && found <= kLastOfCuda12) || found / 10'000 == 13) return found;
  throw std::runtime_error("CUPTI is of version " + std::to_string(found) +
                           ", and weft reads the records of CUDA 12 and 13. Upgrade " +
                           (found < kFirstOfCuda12 ? "the program's CUDA" : "weft"));
}

void Cupti::check(CUptiResult result, const char* call) const {
  if (result == CUPTI_SUCCESS) return;
  const char* name = nullptr;
  if (result_string(result, &name) != CUPTI_SUCCESS || name == nullptr) name = "an unknown error";
  throw std::runtime_error(std::string(call) + " gave " + name + ". Run `weft doctor`");
}

}  // namespace weft::capture
