#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/analysis/intervals.h"
#include "storage/model/run.h"

/// Phrases that findings and their readers share.
namespace weft::analysis {

/// "7", or "?" where the source states none.
std::string rank_text(const model::Run& run, std::uint32_t rank_index);

/// "0-3, 7", "0, 2, 4, 6 and 508 more". A negative number is unknown: "?".
std::string ranges_text(const std::vector<int>& numbers, std::size_t most_ranges = 16);

/// "rank 7", "ranks 0-3, 6", "all 8 ranks", "ranks 0, 2, 4, 6 and 508 more".
std::string ranks_text(const model::Run& run, const std::vector<std::uint32_t>& rank_indices);

/// A kernel's or an operator's name, printable and short, without its template and its parameters.
std::string brief_name(std::string_view name);

/// What --window takes, rounded outwards: "1.25ms:4.5ms".
std::string window_text(Interval offsets);

/// "31%", "4.2%".
std::string percent_text(double part, double whole);

}  // namespace weft::analysis
