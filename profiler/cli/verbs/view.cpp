#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "profiler/source/own_files.h"
#include "profiler/source/viewer_flags.h"
#include "weft/error.h"

namespace weft::cli {
namespace {

struct ViewOptions {
  source::ViewerArguments words;
  RuleOptions rules;
};

/// A Python wheel has no program for the window.
std::filesystem::path program_for(const source::ViewerArguments& words) {
  const auto is_set = [](const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr && *value != '\0';
  };
  const std::filesystem::path window = source::viewer_program();
  const bool can_open_window = (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) && exists(window);
  const bool serves = words.serves() || (!words.is_headless() && !can_open_window);
  return serves ? source::server_program() : window;
}

int run_view(const ViewOptions& options, const Context& context) {
  const auto viewer = program_for(options.words);
  std::vector<std::string> words = {viewer.string(), "--db", context.store.string()};
  for (const source::ViewerFlag& flag : source::kViewerFlags) {
    const std::string& value = options.words.*flag.value;
    if (!value.empty()) words.insert(words.end(), {flag.name, value});
  }
  for (const source::ViewerSwitch& flag : source::kViewerSwitches) {
    if (options.words.*flag.value) words.emplace_back(flag.name);
  }
  for (const analysis::Rule& rule : options.rules.read()) {
    words.insert(words.end(), {"--rule", rule.text()});
  }
  if (!options.words.source.empty()) words.insert(words.end(), {"--", options.words.source});

  std::vector<char*> argv(words.size() + 1, nullptr);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  execv(argv[0], argv.data());
  throw Error(ErrorCode::kUnavailable,
              fmt::format("cannot start the viewer {}: {}. Draw a picture with `weft export SOURCE "
                          "-o FILE.png`, or build weft from source with -DWEFT_GUI=ON.",
                          words[0], std::strerror(errno)));
}

}  // namespace

Verb view_verb() {
  const auto options = std::make_shared<ViewOptions>();
  std::vector<Option> flags = {{"SOURCE", &options->words.source, "", kSourceHelp}};
  for (const source::ViewerFlag& flag : source::kViewerFlags) {
    flags.push_back({flag.name, &(options->words.*flag.value), flag.value_name, flag.help});
  }
  for (const source::ViewerSwitch& flag : source::kViewerSwitches) {
    flags.push_back({flag.name, &(options->words.*flag.value), "", flag.help});
  }
  return {.name = "view",
          .summary = "Open the timeline in a window or a browser",
          .details =
              R"(With no SOURCE, the window lists the stored runs. With no display, it prints a URL
and the ssh command that reaches it from another machine.

--screenshot and --frame-stats need no display. The latter prints events, frames, open_ms,
frame_ms_p50, frame_ms_p99, index_bytes and resident_bytes. Settings are kept in weft/viewer.conf
under $XDG_CONFIG_HOME or ~/.config. `weft-view --state-file FILE` rewrites FILE after each frame
with the viewer's state as JSON.

Where many slices share a pixel the longest is drawn, so judge how busy a rank is from its strip. A
large run is drawn before its analysis ends, with each rank on its own clock until then. An export
from the window leaves out its selection and its arrangement of rows, and a copied `weft whatif`
command leaves out copy and unknown rules. Text covers Latin, Greek and Cyrillic.

Examples:
  weft view
  weft view traces/
  weft view traces/ --serve --port 8700
  weft view baseline --window 2ms:5.5ms
  weft view baseline --compare tuned
  weft view baseline --screenshot timeline.png --size 1600x900)",
          .options = options->rules.after(std::move(flags)),
          .run = [options](const Context& context) { return run_view(*options, context); }};
}

}  // namespace weft::cli
