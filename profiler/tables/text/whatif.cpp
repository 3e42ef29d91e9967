#include "profiler/tables/text/whatif.h"

#include <fmt/format.h>

#include "profiler/tables/formats.h"
#include "profiler/tables/summary.h"
#include "profiler/tables/text/report.h"
#include "storage/model/text.h"

namespace weft::tables {

std::string what_if_as_text(const WhatIf& what_if) {
  const analysis::Replayed& outcome = what_if.outcome;
  const std::string changes = changes_text(what_if.changes);
  std::string text = heading_text(what_if.analysis);
  text += paragraph("What if: ", changes.empty()
                                     ? "nothing changes. `weft whatif --help` lists the changes."
                                     : changes);
  for (const model::Warning& warning : outcome.warnings) {
    text += paragraph(warning.code == "nothing_changed" ? "NOT APPLIED: " : "Note: ",
                      model::printable(warning.message) + '.');
  }
  const std::uint32_t rank = what_if.clock.traced().rank;
  const std::int64_t change_ns = outcome.predicted.times.mean_ns - outcome.before_ns;
  text += fmt::format("\nTraced:    {:>7}  {} ({})\n", model::format_duration(outcome.before_ns),
                      what_if.clock.has_steps() ? "the mean step" : "the span",
                      measured_text(what_if.traced(), rank));
  text += fmt::format(
      "Predicted: {:>7}  {}\n", model::format_duration(outcome.predicted.times.mean_ns),
      change_ns == 0
          ? "no change"
          : fmt::format("{}, {:+.1f}%", spell(Unit::kNsChange, change_ns), what_if.change_pct()));
  text += '\n' + terminal_text(path_change_table(what_if), false) + '\n';
  if (what_if.predicted().step_count() < what_if.traced().step_count()) {
    text += "The predicted path leaves out the first step, which starts from the traced queues.\n";
  }
  return text + prediction_caveat(what_if) + '\n';
}

}  // namespace weft::tables
