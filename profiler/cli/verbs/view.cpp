#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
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

int run_view(const ViewOptions& options, const Context& context) {
  const auto viewer = source::viewer_program();
  std::vector<std::string> words = {viewer.string(), "--db", context.store.string()};
  for (const source::ViewerFlag& flag : source::kViewerFlags) {
    const std::string& value = options.words.*flag.value;
    if (!value.empty()) words.insert(words.end(), {flag.name, value});
  }
  if (options.words.frame_stats) words.emplace_back(source::kFrameStatsFlag.name);
  for (const analysis::Rule& rule : options.rules.read()) {
    words.insert(words.end(), {"--rule", rule.text()});
  }
  if (!options.words.source.empty()) words.insert(words.end(), {"--", options.words.source});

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
  std::vector<Option> flags = {{"SOURCE", &options->words.source, "", kSourceHelp}};
  for (const source::ViewerFlag& flag : source::kViewerFlags) {
    flags.push_back({flag.name, &(options->words.*flag.value), flag.value_name, flag.help});
  }
  flags.push_back({source::kFrameStatsFlag.name, &options->words.frame_stats, "",
                   source::kFrameStatsFlag.help});
  return {.name = "view",
          .summary = "Open the timeline in a window",
          .details = R"(With no SOURCE, the window lists the stored runs.

Examples:
  weft view
  weft view traces/
  weft view baseline --window 2ms:5.5ms
  weft view baseline --compare tuned
  weft view baseline --screenshot timeline.png --size 1600x900)",
          .options = options->rules.after(std::move(flags)),
          .run = [options](const Context& context) { return run_view(*options, context); }};
}

}  // namespace weft::cli
