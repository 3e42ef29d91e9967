#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/rules.h"

namespace weft::gui {

struct Size {
  int width = 1440;
  int height = 860;
};

inline constexpr Size kSmallestSize = {640, 360};

struct Options {
  std::string source;
  std::string db;
  std::string screenshot;
  analysis::Rules rules;
  Size size;
  bool frame_stats = false;
  bool help = false;
};

inline constexpr const char* kUsage =
    "weft-view [SOURCE] [--db FILE] [--screenshot FILE.png] [--size WxH] [--frame-stats] "
    "[--rule 'CLASS PATTERN']...";

/// `words` leaves out the program's name. Throws Error(kInvalidArgument).
Options parse_options(const std::vector<std::string>& words);

}  // namespace weft::gui
