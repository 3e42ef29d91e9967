#pragma once

#include <optional>

#include "gui/state/settings.h"
#include "profiler/analysis/intervals.h"
#include "profiler/analysis/roles/rules.h"
#include "profiler/analysis/whatif/changes.h"
#include "profiler/source/viewer_flags.h"

namespace weft::gui {

/// The command line as it was written, and what follows from it.
struct Options {
  source::ViewerArguments words;
  std::string db;
  std::string state_file;
  analysis::Rules rules;
  std::optional<analysis::Interval> window;  ///< From the axis' zero.
  std::optional<std::size_t> finding;        ///< From 1, among those that are listed.
  std::optional<analysis::Scale> what_if;
  std::optional<Tab> tab;
  int port = 0;
  std::optional<Size> size;    ///< In logical pixels.
  std::optional<float> scale;  ///< Pixels to a logical one.
};

/// Empty if it has printed the help instead. Throws Error(kInvalidArgument).
std::optional<Options> parse_options(int argc, const char* const* argv);

}  // namespace weft::gui
