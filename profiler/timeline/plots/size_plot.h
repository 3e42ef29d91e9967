#pragma once

#include <span>

#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/diff/sweep.h"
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

/// Times have a logarithmic axis, and speed-ups a line at 1.
enum class Quantity : std::uint8_t { kGbps, kSpeedup, kNanoseconds };

struct SizePlot {
  std::string title;
  Quantity quantity = Quantity::kGbps;
  std::vector<Curve> curves;  ///< None is empty.
};

/// The results of one run of `weft bench`. With several runs, the name goes into the legend.
struct NamedSweep {
  std::string name;
  std::span<const analysis::SweepPoint> points;
};

/// The speed-up of the fused ops, or the bus bandwidth or the time of the others.
SizePlot plot_sweeps(std::span<const NamedSweep> sweeps, Quantity quantity);
/// Algorithm bandwidth of a trace's collectives, waiting left out.
SizePlot plot_traced_bandwidth(const analysis::Collectives& collectives);

/// `plot` must have a curve.
void lay_out_size_plot(const SizePlot& plot, const Canvas& canvas, Scene& scene);

}  // namespace weft::timeline
