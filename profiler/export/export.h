#pragma once

#include <filesystem>
#include <iosfwd>
#include <span>
#include <string>

#include "profiler/analysis/analysis.h"

namespace weft::writers {

struct ExportOptions {
  analysis::Interval window = analysis::kAllTime;  ///< On aligned clocks.
  std::int64_t width = 1200;                       ///< Of a picture, in logical pixels.
  std::int64_t scale = 2;                          ///< A PNG's pixels to a logical one.
  std::string theme = "light";                     ///< Of a picture; or "dark".
  std::stop_token stop{};  ///< Once it is requested, writing ends with Error(kAborted).
};

struct Format {
  const char* suffix;
  const char* use;  ///< For a menu.
  void (*write)(const analysis::Analysis&, const ExportOptions&, std::ostream&);
};

std::span<const Format> formats();
/// Null if the name ends in no format's suffix.
const Format* find_format(std::string_view file_name);
/// Throws Error(kInvalidArgument) instead.
const Format& format_of(const std::filesystem::path& output);

/// Throws Error(kInvalidArgument) if the suffix names no format, or an option is out of range. Call
/// it before long work.
void check_export(const std::filesystem::path& output, const ExportOptions& options);

/// Writes the run in the format that the suffix names. The file appears whole or not at all.
void export_run(const analysis::Analysis& analysis, const std::filesystem::path& output,
                const ExportOptions& options = {});

/// `weft export`: the same for the selected window, with the selected steps in the title. `run` is
/// the analysis's own, and has another name meanwhile.
void export_selection(model::Run& run, const analysis::Analysis& analysis,
                      const std::filesystem::path& output, ExportOptions options);

}  // namespace weft::writers
