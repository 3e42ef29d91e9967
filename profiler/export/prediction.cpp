#include "profiler/export/prediction.h"

#include "profiler/export/export.h"

namespace weft::writers {

void export_prediction(const tables::WhatIf& what_if, const model::Run& run,
                       const std::filesystem::path& file) {
  // The run has only the chosen steps, and the chosen window has moved with its work.
  const analysis::Selection& chosen = what_if.analysis.selection();
  const std::vector<analysis::Period>& periods = what_if.outcome.predicted.times.periods;
  ExportOptions options;
  if (!chosen.window.empty())
    options.window = {periods.front().time.start_ns, periods.back().time.end_ns};
  export_run(analysis::Analysis(run, {.ranks = chosen.ranks, .step_name = chosen.step_name}), file,
             options);
}

}  // namespace weft::writers
