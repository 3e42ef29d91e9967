#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "profiler/source/own_files.h"
#include "weft/error.h"

namespace weft::cli {
namespace {

struct ViewOptions {
  std::string source;
  std::string compare;
  std::string window;
  std::string tab;
  std::string screenshot;
  std::string size;
  std::string scale;
  std::string theme;
  bool frame_stats = false;
  RuleOptions rules;
};

int run_view(const ViewOptions& options, const Context& context) {
  const auto viewer = source::viewer_program();
  std::vector<std::string> words = {viewer.string(), "--db", context.store.string()};
  if (!options.source.empty()) words.push_back(options.source);
  if (!options.compare.empty()) words.insert(words.end(), {"--compare", options.compare});
  if (!options.window.empty()) words.insert(words.end(), {"--window", options.window});
  if (!options.tab.empty()) words.insert(words.end(), {"--tab", options.tab});
  if (!options.screenshot.empty()) words.insert(words.end(), {"--screenshot", options.screenshot});
  if (!options.size.empty()) words.insert(words.end(), {"--size", options.size});
  if (!options.scale.empty()) words.insert(words.end(), {"--scale", options.scale});
  if (!options.theme.empty()) words.insert(words.end(), {"--theme", options.theme});
  if (options.frame_stats) words.emplace_back("--frame-stats");
  for (const analysis::Rule& rule : options.rules.read()) {
    words.insert(words.end(), {"--rule", rule.text()});
  }

  std::vector<char*> argv(words.size() + 1, nullptr);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  execv(argv[0], argv.data());
  throw Error(ErrorCode::kUnavailable,
              fmt::format("cannot start the viewer {}: {}. Run scripts/setup and build with "
                          "-DWEFT_GUI=ON, or draw a picture with `weft export SOURCE -o FILE.svg`.",
                          words[0], std::strerror(errno)));
}

}  // namespace

Verb view_verb() {
  const auto options = std::make_shared<ViewOptions>();
  return {
      .name = "view",
      .summary = "Open the timeline in a window",
      .details = R"(With no SOURCE, the window lists the stored runs.

Examples:
  weft view
  weft view traces/
  weft view baseline --window 2ms:5.5ms
  weft view baseline --compare tuned
  weft view baseline --screenshot timeline.png --size 1600x900)",
      .options = options->rules.after(
          {{"SOURCE", &options->source, "", kSourceHelp},
           {"--compare", &options->compare, "AFTER",
            "Show this run below SOURCE, with the differences"},
           {"--window", &options->window, "START:END",
            "Start at this time, as `weft report` prints it: 2ms:5.5ms"},
           {"--tab", &options->tab, "NAME",
            "Start at findings, details, collectives, kernels, plots or differences"},
           {"--screenshot", &options->screenshot, "FILE", "Save the window as a PNG and exit"},
           {"--size", &options->size, "WxH", "The window's size, before --scale"},
           {"--scale", &options->scale, "N", "Magnify by 1 to 4 (default: the display's scale)"},
           {"--theme", &options->theme, "NAME", "light or dark (default: the last one used)"},
           {"--frame-stats", &options->frame_stats, "",
            "Time a scripted zoom and pan, and print JSON"}}),
      .run = [options](const Context& context) { return run_view(*options, context); }};
}

}  // namespace weft::cli
