#include "profiler/source/hang.h"

#include <algorithm>

#include "profiler/analysis/hang/diagnose.h"
#include "profiler/analysis/hang/recorded/recorded.h"
#include "profiler/import/dumps/read_evidence.h"
#include "profiler/import/import.h"
#include "profiler/source/source.h"
#include "profiler/spool/format.h"

namespace weft::source {
namespace {

/// A spool, a capture's folder, or the --spool-dir that holds such folders. It looks no deeper, so
/// that an old capture somewhere among a job's files does not hide its dumps.
bool holds_spools(const std::filesystem::path& path) {
  if (path.extension() == spool::kExtension) return true;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(path, no_folder)) {
    const std::string name = entry.path().filename();
    if (name.ends_with(spool::kExtension) || name.starts_with(spool::kFolderPrefix)) return true;
  }
  return false;
}

}  // namespace

hang::Diagnosis diagnose_hang(std::span<const std::filesystem::path> paths,
                              const model::Progress& progress) {
  return hang::diagnose(readers::read_evidence(paths, progress));
}

hang::Diagnosis diagnose_hang_or_run(const std::vector<std::string>& sources,
                                     const std::filesystem::path& store,
                                     const model::Progress& progress) {
  if (sources.size() == 1 && !names_a_path(sources[0], store))
    return hang::diagnose_recorded(open(sources[0], store, progress));
  const std::vector<std::filesystem::path> paths(sources.begin(), sources.end());
  if (!std::ranges::all_of(paths, holds_spools)) return diagnose_hang(paths, progress);
  return hang::diagnose_recorded(readers::read_run(paths, progress));
}

}  // namespace weft::source
