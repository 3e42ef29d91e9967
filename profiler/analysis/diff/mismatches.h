#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/diff/summary.h"

namespace weft::analysis {

/// A way in which two runs differ, other than in speed.
struct Mismatch {
  std::string code;     ///< docs/diff.md lists them.
  std::string message;  ///< May quote a trace.
  bool forbids_verdict = false;
};

std::vector<Mismatch> find_mismatches(const RunSummary& before, const RunSummary& after);

}  // namespace weft::analysis
