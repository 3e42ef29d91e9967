#pragma once

#include "profiler/analysis/diff/diff.h"
#include "profiler/analysis/selection.h"
#include "profiler/tables/table.h"

/// A diff's tables. `weft diff --help` defines the figures.
namespace weft::tables {

Table figure_changes_table(const analysis::Diff& diff);
Table point_changes_table(const analysis::Diff& diff);
Table collective_changes_table(const analysis::Diff& diff);
Table kernel_changes_table(std::vector<analysis::UsageChange> changes);
Table range_changes_table(const analysis::Diff& diff);

/// "+12.5%", or "new" for a rise from nothing.
std::string change_text(const analysis::Change& change);

/// The value of --fail-above. Throws Error(kInvalidArgument).
double parse_limit_pct(std::string_view text);
/// For DiffOptions.
bool is_narrowed(const analysis::Selection& part);

struct ComparedRuns {
  analysis::RunSummary before;
  analysis::RunSummary after;
  analysis::Diff diff;
  std::optional<double> limit_pct;  ///< That of --fail-above.
  bool exceeds_limit = false;
};

/// What `weft diff --json` prints.
std::string diff_as_json(const ComparedRuns& compared);

}  // namespace weft::tables
