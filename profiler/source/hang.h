#pragma once

#include <filesystem>
#include <span>

#include "profiler/analysis/hang/diagnosis.h"
#include "profiler/import/input_error.h"
#include "storage/model/progress.h"

namespace weft::source {

/// Reads the flight-recorder dumps in these files, folders or archives, or where there are none,
/// the watchdog's lines in the logs. Throws Error(kBadInput) if there is neither.
hang::Diagnosis diagnose_hang(std::span<const std::filesystem::path> paths,
                              const model::Progress& progress = {});

/// The same, or of a run of `weft record`: one in the store, by its name or id, or its spools.
hang::Diagnosis diagnose_hang_or_run(const std::vector<std::string>& sources,
                                     const std::filesystem::path& store,
                                     const model::Progress& progress = {});

/// What open() and import_traces() throw for paths that hold no trace, but what diagnose_hang()
/// reads. Its code is kBadInput.
using readers::HangEvidence;

}  // namespace weft::source
