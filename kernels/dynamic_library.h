#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <sstream>
#include <string>
#include <utility>

#include "weft/error.h"

namespace weft::kernels {

/// As the loader finds it, or else from a folder of WEFT_GPU_LIBRARY_PATH, where the wheel's
/// command lists those of NVIDIA's wheels. If null, dlerror() says why.
inline void* open_library(const std::string& soname) {
  constexpr int kMode = RTLD_NOW | RTLD_LOCAL;
  if (void* const handle = dlopen(soname.c_str(), kMode)) return handle;
  const char* const path = std::getenv("WEFT_GPU_LIBRARY_PATH");  // NOLINT(concurrency-mt-unsafe)
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (void* const handle = dlopen(folder.append("/").append(soname).c_str(), kMode))
      return handle;
  }
  return dlopen(soname.c_str(), kMode);
}

/// A library that is loaded only when it is used, and then stays loaded. What is missing throws
/// Error(kUnavailable), which ends with `cure`.
class DynamicLibrary {
 public:
  DynamicLibrary(std::string soname, std::string cure)
      : soname_(std::move(soname)), cure_(std::move(cure)), handle_(open_library(soname_)) {
    if (handle_ != nullptr) return;
    const std::string reason = dlerror();  // NOLINT(concurrency-mt-unsafe)
    throw Error(ErrorCode::kUnavailable, "cannot load " + reason + ". " + cure_);
  }

  /// Null if there is none.
  template <typename Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }

  template <typename Function>
  Function* get(const char* name) const {
    if (auto* const function = find<Function>(name)) return function;
    throw Error(ErrorCode::kUnavailable, soname_ + " has no " + name + ". " + cure_);
  }

 private:
  std::string soname_;
  std::string cure_;
  void* handle_;
};

/// The cuBLASLt of CUDA `major`, or else of the other of 12 and 13: a PyTorch wheel has only one.
inline DynamicLibrary load_cublas_lt(int major) {
  const auto soname = [](int version) { return "libcublasLt.so." + std::to_string(version); };
  const auto is_present = [&](int version) { return open_library(soname(version)) != nullptr; };
  const int other = major == 12 ? 13 : 12;
  return {soname(!is_present(major) && is_present(other) ? other : major),
          "Install cuBLAS, or add its folder to LD_LIBRARY_PATH."};
}

}  // namespace weft::kernels

/// The library's `function`, with the type that its header declares.
#define WEFT_SYMBOL(library, function) (library).get<decltype(::function)>(#function)
