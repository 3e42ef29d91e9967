#include "profiler/source/own_files.h"

#include "weft/error.h"

namespace weft::source {

std::filesystem::path own_program() {
  std::error_code error;
  std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) {
    throw Error(ErrorCode::kSystem,
                "Cannot find the running program (" + error.message() + "). Mount /proc.");
  }
  return path;
}

std::filesystem::path weft_program() { return own_program().replace_filename("weft"); }

std::filesystem::path viewer_program() { return own_program().replace_filename("weft-view"); }

std::filesystem::path server_program() { return own_program().replace_filename("weft-serve"); }

std::filesystem::path capture_library() {
  return own_program().parent_path().parent_path() / "lib/libweft_capture.so";
}

}  // namespace weft::source
