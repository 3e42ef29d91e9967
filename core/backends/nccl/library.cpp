#include "core/backends/nccl/library.h"

#include <fmt/format.h>

#include "weft/gpu.h"

namespace weft {

const core::nccl::Library& core::nccl::library() {
  static const Library kLibrary;
  return kLibrary;
}

NcclSurvey survey_nccl() try {
  int version = 0;
  core::nccl::library().get_version(&version);
  if (version >= NCCL_VERSION(2, 18, 0)) return {version, ""};
  return {0,
          fmt::format("NCCL's version is {}, which is too old. Install 2.18 or later.", version)};
} catch (const Error& error) {
  return {0, error.what()};
}

}  // namespace weft
