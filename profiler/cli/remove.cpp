#include <fmt/format.h>

#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/table.h"
#include "profiler/cli/verbs.h"
#include "storage/model/text.h"
#include "storage/sqlite/store.h"

namespace weft::cli {
namespace {

struct RemoveOptions {
  std::vector<std::string> runs;
  bool json = false;
};

int run_remove(const RemoveOptions& options, const Context& context) {
  const std::vector<store::RunInfo> removed = store::remove_runs(context.store, options.runs);
  if (options.json) {
    print_runs_json(removed);
    return kExitDone;
  }
  for (const store::RunInfo& run : removed) {
    fmt::print("Removed run {}, {}: {}.\n", run.id, model::printable(run.name),
               counted(run.event_count, "event"));
  }
  return kExitDone;
}

}  // namespace

Verb remove_verb() {
  const auto options = std::make_shared<RemoveOptions>();
  return {
      .name = "remove",
      .summary = "Remove stored runs, and give their space back",
      .details = R"(If one of the runs does not exist, none is removed. Trace files are not touched.

Examples:
  weft remove baseline
  weft remove 3 4 7)",
      .options = {{"RUN", &options->runs, "", "Names or ids", true}, json_option(options->json)},
      .run = [options](const Context& context) { return run_remove(*options, context); }};
}

}  // namespace weft::cli
