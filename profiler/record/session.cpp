#include "profiler/record/session.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "profiler/import/spool/spool_reader.h"
#include "profiler/source/own_files.h"
#include "profiler/spool/format.h"
#include "weft/error.h"

namespace weft::record {
namespace {

std::filesystem::path make_private_folder(std::filesystem::path parent) {
  const bool is_temporary = parent.empty();
  if (is_temporary) {
    const char* chosen = std::getenv("TMPDIR");
    parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  } else {
    std::error_code told_below;
    std::filesystem::create_directories(parent, told_below);
  }
  std::string folder =
      std::filesystem::absolute(parent) / fmt::format("{}XXXXXX", spool::kFolderPrefix);
  if (mkdtemp(folder.data()) == nullptr) {
    throw Error(is_temporary ? ErrorCode::kSystem : ErrorCode::kBadInput,
                fmt::format("Cannot make a folder for the capture in {} ({}). Set {} to a "
                            "folder that you can write to.",
                            parent.string(), std::strerror(errno),
                            is_temporary ? "TMPDIR" : "--spool-dir"));
  }
  return folder;
}

}  // namespace

Session::Session(const std::filesystem::path& parent) : folder_(make_private_folder(parent)) {}

system::Environment Session::environment() const {
  const std::string library = source::capture_library();
  if (std::error_code error; !std::filesystem::is_regular_file(library, error)) {
    throw Error(ErrorCode::kUnavailable,
                fmt::format("Cannot capture: {} is missing. Build the target weft_capture, and "
                            "keep lib/ beside bin/.",
                            library));
  }
  return {{"NVTX_INJECTION64_PATH", library},
          {"CUDA_INJECTION64_PATH", library},
          {spool::kFolderVariable, folder()}};
}

void Session::capture_this_process() const {
  for (const auto& [name, value] : environment()) setenv(name.c_str(), value.c_str(), 1);
}

std::vector<std::filesystem::path> Session::spools() const {
  std::vector<std::filesystem::path> spools;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder(), error)) {
    if (entry.path().extension() == spool::kExtension) spools.push_back(entry.path());
  }
  if (error) {
    throw Error(ErrorCode::kSystem,
                fmt::format("Cannot read the capture in {} ({}). Set TMPDIR to a folder that "
                            "nothing cleans meanwhile.",
                            folder().string(), error.message()));
  }
  return spools;
}

model::Run Session::collect(const readers::ClockOffsets& offsets) const {
  return readers::read_spools(spools(), offsets);
}

}  // namespace weft::record
