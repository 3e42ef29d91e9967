#include <fmt/core.h>

#include <memory>

#include "profiler/cli/table.h"
#include "profiler/cli/verbs.h"
#include "storage/model/text.h"
#include "storage/sqlite/store.h"

namespace weft::cli {

Verb remove_verb() {
  const auto runs = std::make_shared<std::vector<std::string>>();
  return {
      .name = "remove",
      .summary = "Remove stored runs, and give their space back",
      .details = R"(If one of the runs does not exist, none is removed. Trace files are not touched.

Examples:
  weft remove baseline
  weft remove 3 4 7)",
      .options = {{"RUN", runs.get(), "", "Names or ids", true}},
      .run = [runs](const Context& context) {
        for (const store::RunInfo& run : store::remove_runs(context.store, *runs)) {
          fmt::print("Removed run {}, {}: {}.\n", run.id, model::printable(run.name),
                     counted(run.event_count, "event"));
        }
        return kExitDone;
      }};
}

}  // namespace weft::cli
