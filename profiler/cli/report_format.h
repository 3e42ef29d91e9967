#pragma once

#include <string>

#include "profiler/analysis/report.h"
#include "profiler/cli/common.h"

namespace weft::cli {

/// One screen, unless `all`.
std::string report_as_text(const Selected& selected, const analysis::Report& report, bool all);

std::string report_as_json(const Selected& selected, const analysis::Report& report);

}  // namespace weft::cli
