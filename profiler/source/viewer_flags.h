#pragma once

#include <array>
#include <string>

/// The flags that `weft view` hands on, as they are, to `weft-view` or `weft-serve`.
namespace weft::source {

struct ViewerArguments {
  std::string source, ranks, compare, window, finding, highlight, what_if, tab, screenshot, size,
      scale, theme;
  std::string port, allow_host;
  bool serve = false;
  bool end_with_stdin = false;
  bool frame_stats = false;

  bool serves() const { return serve || end_with_stdin || !port.empty() || !allow_host.empty(); }
  bool is_headless() const { return !screenshot.empty() || frame_stats; }
};

struct ViewerFlag {
  const char* name;
  std::string ViewerArguments::*value;
  const char* value_name;
  const char* help;
};

inline constexpr auto kViewerFlags = std::to_array<ViewerFlag>({
    {"--ranks", &ViewerArguments::ranks, "LIST",
     "Load only these ranks, as in 0,4-7; or all, in place of a large run's map"},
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
     "Start at findings, details, path, what-if, collectives, kernels, plots, differences or hang"},
    {"--screenshot", &ViewerArguments::screenshot, "FILE", "Save the window as a PNG and exit"},
    {"--size", &ViewerArguments::size, "WxH", "The window's size, before --scale"},
    {"--scale", &ViewerArguments::scale, "N", "Magnify by 1 to 4 (default: the display's scale)"},
    {"--theme", &ViewerArguments::theme, "NAME", "light or dark (default: the last one used)"},
    {"--port", &ViewerArguments::port, "N", "Serve on this port (default: any free one)"},
    {"--allow-host", &ViewerArguments::allow_host, "NAMES",
     "Serve also through proxies of these names, with commas between"},
});

struct ViewerSwitch {
  const char* name;
  bool ViewerArguments::*value;
  const char* help;
};

inline constexpr auto kViewerSwitches = std::to_array<ViewerSwitch>({
    {"--serve", &ViewerArguments::serve,
     "Print a URL to open in a browser (default with no display)"},
    {"--end-with-stdin", &ViewerArguments::end_with_stdin, "Serve until standard input closes"},
    {"--frame-stats", &ViewerArguments::frame_stats,
     "Time a scripted zoom and pan, and print JSON"},
});

}  // namespace weft::source
