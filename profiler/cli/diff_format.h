#pragma once

#include <optional>
#include <string>

#include "profiler/analysis/diff/diff.h"

namespace weft::cli {

struct ComparedRuns {
  analysis::RunSummary before;
  analysis::RunSummary after;
  analysis::Diff diff;
  std::optional<double> limit_pct;  ///< That of --fail-above.
  bool exceeds_limit = false;
};

/// One screen, unless `all`.
std::string diff_as_text(const ComparedRuns& compared, bool all);

std::string diff_as_json(const ComparedRuns& compared);

}  // namespace weft::cli
