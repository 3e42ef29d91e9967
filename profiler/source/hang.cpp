#include "profiler/source/hang.h"

#include "profiler/analysis/hang/diagnose.h"
#include "profiler/import/dumps/read_evidence.h"

namespace weft::source {

hang::Diagnosis diagnose_hang(std::span<const std::filesystem::path> paths,
                              const model::Progress& progress) {
  return hang::diagnose(readers::read_evidence(paths, progress));
}

}  // namespace weft::source
