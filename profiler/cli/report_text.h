#pragma once

#include "profiler/tables/report.h"

namespace weft::cli {

/// What to print beyond one screen.
struct ReportDetail {
  bool all = false;          ///< Every finding, rank, step and kernel.
  bool collectives = false;  ///< Every collective, and the clocks.
  bool per_step = false;     ///< Each step of each rank.
};

std::string report_as_text(tables::Results results, ReportDetail detail);

}  // namespace weft::cli
