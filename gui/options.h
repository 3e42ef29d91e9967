#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gui/state/tab.h"
#include "profiler/analysis/intervals.h"
#include "profiler/analysis/roles/rules.h"

namespace weft::gui {

struct Size {
  int width = 1440;
  int height = 860;

  Size times(float scale) const {
    return {static_cast<int>(static_cast<float>(width) * scale),
            static_cast<int>(static_cast<float>(height) * scale)};
  }
};

inline constexpr Size kSmallestSize = {640, 360};

struct Options {
  std::string source;
  std::string compare;
  std::optional<analysis::Interval> window;  ///< From the axis' zero.
  std::optional<Tab> tab;
  std::string db;
  std::string screenshot;
  std::string state_file;
  analysis::Rules rules;
  std::optional<Size> size;    ///< In logical pixels.
  std::optional<float> scale;  ///< Pixels to a logical one.
  std::optional<bool> dark;
  bool frame_stats = false;
  bool help = false;
};

inline constexpr const char* kUsage =
    "weft-view [SOURCE] [--compare AFTER] [--window START:END] [--tab NAME] [--db FILE] "
    "[--screenshot FILE.png] [--size WxH] [--scale N] [--theme light|dark] [--frame-stats] "
    "[--state-file FILE] [--rule 'CLASS PATTERN']...";

/// `words` leaves out the program's name. Throws Error(kInvalidArgument).
Options parse_options(const std::vector<std::string>& words);

}  // namespace weft::gui
