#include "gui/state/plots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "gui/state/sorted_table.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

void add_point(SizePlot& plot, const std::string& name, CurvePoint point) {
  if (point.bytes <= 0 || !std::isfinite(point.value) || point.value < 0) return;
  auto curve = std::find_if(plot.curves.begin(), plot.curves.end(),
                            [&](const Curve& other) { return other.name == name; });
  if (curve == plot.curves.end()) curve = plot.curves.insert(curve, {name, {}});
  const auto after =
      std::partition_point(curve->points.begin(), curve->points.end(),
                           [&](const CurvePoint& other) { return other.bytes <= point.bytes; });
  curve->points.insert(after, std::move(point));
}

/// A fused op's variant holds its shape, which is what its sweep varies.
std::string curve_name(const NamedSweep& sweep, const analysis::SweepPoint& point, bool names_run) {
  const std::string op = point.fused_us ? point.op : point.op + " " + point.variant;
  return model::printable(names_run ? sweep.name + ": " + op : op);
}

}  // namespace

SizePlot plot_bandwidth(const std::vector<NamedSweep>& sweeps) {
  SizePlot plot = {.title = "Bus bandwidth by message size", .unit = " GB/s"};
  for (const NamedSweep& sweep : sweeps) {
    for (const analysis::SweepPoint& point : sweep.points) {
      if (point.fused_us || !point.busbw_gbps) continue;
      add_point(plot, curve_name(sweep, point, sweeps.size() > 1),
                {point.bytes, *point.busbw_gbps,
                 bandwidth_text(*point.busbw_gbps) + ", " + duration_text(point.time_us * 1e3)});
    }
  }
  return plot;
}

SizePlot plot_speedup(const std::vector<NamedSweep>& sweeps) {
  SizePlot plot = {.title = "Speed-up from fusing, by message size", .unit = "x", .reference = 1};
  for (const NamedSweep& sweep : sweeps) {
    for (const analysis::SweepPoint& point : sweep.points) {
      if (!point.fused_us || !point.unfused_us) continue;
      const double speedup = *point.unfused_us / *point.fused_us;
      add_point(
          plot, curve_name(sweep, point, sweeps.size() > 1),
          {point.bytes, speedup,
           fmt::format("{:.2f}x: {} unfused, {} fused ({})", speedup,
                       duration_text(*point.unfused_us * 1e3), duration_text(*point.fused_us * 1e3),
                       model::printable(point.variant))});
    }
  }
  return plot;
}

SizePlot plot_traced_bandwidth(const analysis::Collectives& collectives) {
  constexpr std::size_t kMostSizes = 500;  // Uneven all-to-alls can each have a size of their own.
  const std::size_t count = std::min(collectives.totals.size(), kMostSizes);
  SizePlot plot = {
      .title = count < collectives.totals.size()
                   ? fmt::format("Algorithm bandwidth of the {} most exposed sizes", count)
                   : "Algorithm bandwidth by message size",
      .unit = " GB/s"};
  for (const analysis::CollectiveTotal& total : std::span(collectives.totals).first(count)) {
    if (!total.bytes || !total.algbw_gbps) continue;
    add_point(plot, op_name(total.op),
              {*total.bytes, *total.algbw_gbps,
               fmt::format("{}, mean of {}", bandwidth_text(*total.algbw_gbps),
                           total.collectives.size())});
  }
  return plot;
}

std::vector<RankBar> plot_breakdown(const analysis::Report& report,
                                    std::optional<std::int64_t> step) {
  std::vector<RankBar> bars;
  for (std::uint32_t rank = 0; rank < report.ranks.size(); ++rank) {
    const std::vector<analysis::StepBreakdown>& steps = report.ranks[rank].steps;
    const auto found = std::find_if(steps.begin(), steps.end(),
                                    [&](const auto& other) { return other.number == step; });
    if (step && found == steps.end()) continue;
    const analysis::Breakdown& time = step ? found->time : report.ranks[rank].time;
    const std::int64_t offset_ns = report.collectives->ranks[rank].clock_offset_ns;
    bars.push_back({rank,
                    {time.compute_only_ns, time.overlapped_ns, time.exposed_comm_ns, time.copy_ns,
                     time.idle_ns},
                    {time.span.start_ns + offset_ns, time.span.end_ns + offset_ns}});
  }
  return bars;
}

}  // namespace weft::gui
