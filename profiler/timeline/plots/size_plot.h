#pragma once

#include <span>

#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/diff/sweep.h"
#include "profiler/tables/table.h"
#include "profiler/timeline/theme.h"

/// Values against message size, on a logarithmic axis. All text is printable.
namespace weft::timeline {

struct CurvePoint {
  std::int64_t bytes = 0;
  double value = 0;
  std::string note;  ///< For its tooltip.
};

struct Curve {
  std::string name;
  std::vector<CurvePoint> points;  ///< By size.
};

struct SizePlot {
  std::string title;
  tables::Unit unit =
      tables::Unit::kGbps;    ///< kNs has a logarithmic axis, and kFactor a line at 1.
  std::vector<Curve> curves;  ///< None is empty.
};

/// The results of one run of `weft bench`. With several runs, the name goes into the legend.
struct NamedSweep {
  std::string name;
  std::span<const analysis::SweepPoint> points;
};

/// The fused ops' speed-up (kFactor), or the others' bus bandwidth (kGbps) or time (kNs).
SizePlot plot_sweeps(std::span<const NamedSweep> sweeps, tables::Unit unit);
/// Algorithm bandwidth of a trace's collectives, waiting left out.
SizePlot plot_traced_bandwidth(const analysis::Collectives& collectives);

/// `plot` must have a curve.
void lay_out_size_plot(const SizePlot& plot, const Canvas& canvas, Scene& scene);

}  // namespace weft::timeline
