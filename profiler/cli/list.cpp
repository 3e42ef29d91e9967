#include <fmt/format.h>

#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/table.h"
#include "profiler/cli/verbs.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

std::string run_notes(const source::RunInfo& run) {
  constexpr std::size_t kNoteWidth = 48;
  std::string notes;
  const auto add = [&](const std::string& note) { notes += (notes.empty() ? "" : "; ") + note; };
  if (const auto link = paced_link(run.attributes)) add("paced link, " + *link);
  if (run.attributes.contains(model::attribute::kSimulatedGpu)) add("simulated GPU");
  if (!run.warnings.empty()) add(counted(std::ssize(run.warnings), "warning"));
  if (!run.same_as.empty()) add("same as " + run.same_as);
  if (!run.note.empty()) add(shortened(run.note, kNoteWidth));
  return notes;
}

std::string runs_as_text(const std::vector<source::RunInfo>& runs) {
  Table table("rllrrll", {"id", "name", "kind", "ranks", "events", "saved (UTC)", "notes"});
  for (const source::RunInfo& run : runs) {
    table.add_row({std::to_string(run.id), run.name, run.kind, model::format_count(run.rank_count),
                   model::format_count(run.event_count), run.created_utc, run_notes(run)});
  }
  return table.text();
}

int run_list(bool as_json, const Context& context) {
  const std::vector<source::RunInfo> runs = source::list(context.store);
  if (as_json) {
    print_runs_json(runs);
  } else if (runs.empty()) {
    fmt::print("No runs in {}. Add one with `weft import PATH` or `weft demo`.\n",
               model::printable(context.store.string()));
  } else {
    fmt::print("{}", runs_as_text(runs));
  }
  return kExitDone;
}

}  // namespace

Verb list_verb() {
  const auto json = std::make_shared<bool>(false);
  return {.name = "list",
          .summary = "List the stored runs",
          .details = "Examples:\n  weft list\n  weft list --db experiments.db --json",
          .options = {json_option(*json)},
          .run = [json](const Context& context) { return run_list(*json, context); }};
}

}  // namespace weft::cli
