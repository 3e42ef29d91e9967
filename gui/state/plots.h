#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "profiler/analysis/diff/sweep.h"
#include "profiler/analysis/report.h"

/// What the Plots tab shows, as plain numbers and printable text.
namespace weft::gui {

struct CurvePoint {
  std::int64_t bytes = 0;
  double value = 0;
  std::string note;  ///< For a tooltip.
};

struct Curve {
  std::string name;
  std::vector<CurvePoint> points;  ///< By size.
};

/// Values against message size, on a logarithmic axis.
struct SizePlot {
  std::string title;
  std::string unit;           ///< Follows each value.
  double reference = 0;       ///< A value to draw a line at, unless it is 0.
  std::vector<Curve> curves;  ///< None is empty.
};

/// The results of one run of `weft bench`. With several runs, the name goes into the legend.
struct NamedSweep {
  std::string name;
  std::vector<analysis::SweepPoint> points;
};

/// Bus bandwidth of the ops that are not fused.
SizePlot plot_bandwidth(const std::vector<NamedSweep>& sweeps);
/// Unfused time over fused time.
SizePlot plot_speedup(const std::vector<NamedSweep>& sweeps);
/// Algorithm bandwidth of a trace's collectives, waiting left out.
SizePlot plot_traced_bandwidth(const analysis::Collectives& collectives);

inline constexpr std::array<const char*, 5> kTimeParts = {"compute", "overlapped", "exposed",
                                                          "copies", "idle"};

struct RankBar {
  std::uint32_t rank = 0;                                  ///< An index into run.ranks.
  std::array<std::int64_t, kTimeParts.size()> parts_ns{};  ///< They add up to the span.
  analysis::Interval span;                                 ///< On aligned clocks.
};

/// Of each rank that has the step with this number, or with none of each rank's whole trace.
std::vector<RankBar> plot_breakdown(const analysis::Report& report,
                                    std::optional<std::int64_t> step);

}  // namespace weft::gui
