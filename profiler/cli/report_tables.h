#pragma once

#include <string>
#include <string_view>

#include "profiler/analysis/report.h"

/// The tables under a report's findings. Each is empty if it has nothing to say, and keeps to a few
/// rows unless `all`.
namespace weft::cli {

inline constexpr std::size_t kScreenColumns = 100;

/// Of more than `most_rows` ranks, it shows a spread.
std::string ranks_table(const model::Run& run, const analysis::Report& report,
                        std::size_t most_rows);
std::string steps_table(const model::Run& run, const analysis::Report& report, bool all);
std::string rank_steps_table(const model::Run& run, const analysis::Report& report);
std::string kernels_table(const model::Run& run, const analysis::Report& report,
                          analysis::Work work, bool all);
std::string slowdown_table(const model::Run& run, const analysis::Report& report);

std::string collective_totals_table(const analysis::Report& report, bool all);
/// Times count from `origin_ns`.
std::string collectives_table(const model::Run& run, const analysis::Report& report,
                              std::int64_t origin_ns);
std::string clocks_table(const model::Run& run, const analysis::Report& report);

std::string ranges_table(const model::Run& run, const analysis::Report& report, bool all);

}  // namespace weft::cli
