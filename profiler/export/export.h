#pragma once

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>

#include "profiler/analysis/intervals.h"
#include "storage/model/run.h"

namespace weft::writers {

struct ExportOptions {
  analysis::Interval window = analysis::kAllTime;  ///< In the events' own time.
  std::optional<std::int64_t> origin_ns;           ///< The axis's 0, if not the run's first work.
  std::string step_name;                           ///< That of analysis::find_steps().
  std::int64_t width = 1200;                       ///< Of a picture, in logical pixels.
  std::int64_t scale = 2;                          ///< A PNG's pixels to a logical one.
  std::string theme = "light";                     ///< Of a picture; or "dark".
};

struct Format {
  const char* suffix;
  const char* use;  ///< For a menu.
  void (*write)(const model::Run&, const ExportOptions&, std::ostream&);
};

std::span<const Format> formats();
/// Null if the name ends in no format's suffix.
const Format* find_format(std::string_view file_name);

/// Throws Error(kInvalidArgument) if the suffix names no format, or an option is out of range. Call
/// it before long work.
void check_export(const std::filesystem::path& output, const ExportOptions& options);

/// Writes the run in the format that the suffix names. The file appears whole or not at all.
void export_run(const model::Run& run, const std::filesystem::path& output,
                const ExportOptions& options = {});

}  // namespace weft::writers
