#pragma once

#include "profiler/tables/report.h"

/// What a report opens with, worded once for the terminal and the page. All text is printable.
namespace weft::tables {

/// Which steps of which rank a path is of: "steps 3-5 of rank 1, where it is longest".
std::string measured_text(Path path, std::uint32_t rank);

/// The sentence with the step's time. Empty for a run without work.
std::string step_text(Results results);

/// The path by kind, each with its ranks and its largest name. Unless `is_whole`, the small kinds
/// share the last row.
Table path_summary_table(Path path, bool is_whole);

/// "the step", or "the span" where no step is whole.
const char* period_text(Path path);

/// What stands in the place of the findings if there is none.
std::string no_finding_text(Results results);

/// Of the step: "35%".
std::string gain_share_text(Results results, const analysis::Finding& finding);

/// "cause observed", "cause inferred" or "predicted". The gain itself is always a prediction.
std::string certainty_text(const analysis::Finding& finding);

/// Those that are no repeats.
std::vector<const analysis::Finding*> distinct_findings(const analysis::Report& report);

}  // namespace weft::tables
