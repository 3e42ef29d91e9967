#include "profiler/export/fonts.h"

#include <dlfcn.h>
#include <fontconfig/fontconfig.h>
#include <link.h>

#include <filesystem>
#include <mutex>

namespace weft::writers {
namespace {

constexpr const char* kFontFolder = "share/weft/fonts";

/// The folder of the Python module that holds this code, or the one above the program's.
std::filesystem::path own_prefix() {
  Dl_info symbol{};
  link_map* holder = nullptr;
  dladdr1(kFontFolder, &symbol, reinterpret_cast<void**>(&holder), RTLD_DL_LINKMAP);
  if (holder != nullptr && *holder->l_name != '\0') {
    return std::filesystem::path(holder->l_name).parent_path();
  }
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path().parent_path();
}

}  // namespace

void use_bundled_fonts() {
  static std::once_flag once;
  std::call_once(once, [] {
    const std::filesystem::path folder = own_prefix() / kFontFolder;
    if (std::error_code unknown; !is_directory(folder, unknown)) return;
    FcConfig* config = FcConfigCreate();
    // File by file, since for a folder it wants somewhere to write a cache.
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      FcConfigAppFontAddFile(config, reinterpret_cast<const FcChar8*>(file.path().c_str()));
    }
    FcConfigSetCurrent(config);
    FcConfigDestroy(config);
  });
}

}  // namespace weft::writers
