#pragma once

#include <array>
#include <string>

/// The flags that `weft view` and `weft-view` both take. The first hands them on as they are.
namespace weft::source {

struct ViewerArguments {
  std::string source, compare, window, finding, highlight, what_if, tab, screenshot, size, scale,
      theme;
  bool frame_stats = false;
};

struct ViewerFlag {
  const char* name;
  std::string ViewerArguments::*value;
  const char* value_name;
  const char* help;
};

inline constexpr auto kViewerFlags = std::to_array<ViewerFlag>({
    {"--compare", &ViewerArguments::compare, "AFTER",
     "Show this run below SOURCE, with the differences"},
    {"--window", &ViewerArguments::window, "START:END",
     "Start at this time, as `weft report` prints it: 2ms:5.5ms"},
    {"--finding", &ViewerArguments::finding, "N", "Start at the cause of this finding, from 1"},
    {"--highlight", &ViewerArguments::highlight, "WHAT",
     "path, for the critical path; or why, for what the --finding's event waited for"},
    {"--what-if", &ViewerArguments::what_if, "WHAT=FACTOR[@RANK]",
     "Show the predicted timeline below, as for `weft whatif --scale`"},
    {"--tab", &ViewerArguments::tab, "NAME",
     "Start at findings, details, path, what-if, collectives, kernels, plots or differences"},
    {"--screenshot", &ViewerArguments::screenshot, "FILE", "Save the window as a PNG and exit"},
    {"--size", &ViewerArguments::size, "WxH", "The window's size, before --scale"},
    {"--scale", &ViewerArguments::scale, "N", "Magnify by 1 to 4 (default: the display's scale)"},
    {"--theme", &ViewerArguments::theme, "NAME", "light or dark (default: the last one used)"},
});

/// It takes no value, and sets frame_stats.
inline constexpr ViewerFlag kFrameStatsFlag = {"--frame-stats", nullptr, "",
                                               "Time a scripted zoom and pan, and print JSON"};

}  // namespace weft::source
