#pragma once

#include <string>

#include "profiler/analysis/report.h"

/// The report's tables. Each is empty if there is nothing to tell.
namespace weft::writers::html {

std::string collective_table(const analysis::Report& report);
std::string late_rank_table(const model::Run& run, const analysis::Report& report);
std::string cause_table(const analysis::Report& report);
std::string prediction_table(const analysis::Report& report);
/// With what overlap cost them.
std::string kernel_table(const model::Run& run, const analysis::Report& report);

}  // namespace weft::writers::html
