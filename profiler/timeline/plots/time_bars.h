#pragma once

#include <span>

#include "profiler/analysis/report.h"
#include "profiler/timeline/theme.h"

/// Where the time went: a bar for each rank or step, cut into the parts of its Breakdown.
namespace weft::timeline {

struct TimeBar {
  std::string name;
  analysis::Breakdown time;
  std::uint32_t rank = 0;  ///< An index into run.ranks.
};

/// The mean of a rank's whole steps, from time 0. It has no length if there are none.
analysis::Breakdown mean_step(const analysis::RankReport& rank);

/// At most `most` bars. An outlier must not hide among its neighbours, so of each group of them it
/// is the one furthest from the median.
std::vector<TimeBar> most_unusual(std::vector<TimeBar> bars, std::size_t most);

/// What the bars take above them, for the legend and the columns' headings.
inline constexpr float kTimeBarsHeading = 20;
inline constexpr float kTallestTimeBar = 26;

/// Bars get thinner as they get more, and only as many are named as there is room for. A wide
/// canvas also has the parts' figures. Adds a tooltip for each bar, in their order.
void lay_out_time_bars(std::span<const TimeBar> bars, const Canvas& canvas, Scene& scene);

}  // namespace weft::timeline
