#pragma once

#include <string>

#include "profiler/analysis/report.h"
#include "profiler/cli/common.h"

namespace weft::cli {

/// What to print beyond one screen.
struct ReportDetail {
  bool all = false;          ///< Every finding, rank, step and kernel.
  bool collectives = false;  ///< Every collective, and the clocks.
  bool per_step = false;     ///< Each step of each rank.
};

std::string report_as_text(const analysis::Analysis& analysis, const analysis::Report& report,
                           ReportDetail detail);

std::string report_as_json(const analysis::Analysis& analysis, const analysis::Report& report,
                           bool with_collectives);

}  // namespace weft::cli
