#pragma once

#include <filesystem>
#include <optional>

#include "profiler/analysis/intervals.h"
#include "storage/model/run.h"

namespace weft::writers {

struct ExportOptions {
  analysis::Interval window = analysis::kAllTime;  ///< In the events' own time.
  std::optional<std::int64_t> origin_ns;           ///< The axis's 0, if not the run's first work.
};

/// Throws Error(kInvalidArgument) if the suffix names no format. Call it before long work.
void check_export_path(const std::filesystem::path& output);

/// Writes the run in the format that the suffix names. The file appears whole or not at all.
void export_run(const model::Run& run, const std::filesystem::path& output,
                const ExportOptions& options = {});

}  // namespace weft::writers
