#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profiler/analysis/intervals.h"

namespace weft::timeline {

/// The time in view. A double cannot hold epoch nanoseconds, so times are offsets from an integer
/// origin, which is also the axis' zero. A `fraction` runs from 0 at the left edge to 1 at the
/// right.
struct Viewport {
  std::int64_t origin_ns = 0;
  double start_ns = 0;
  double span_ns = 1;

  static Viewport showing(analysis::Interval window, std::int64_t origin_ns);

  double fraction_of(std::int64_t ns) const {
    return (static_cast<double>(ns - origin_ns) - start_ns) / span_ns;
  }
  std::int64_t time_at(double fraction) const;
  analysis::Interval window() const { return {time_at(0), time_at(1)}; }

  /// Magnifies by `factor`; the time at `fraction` stays in place.
  Viewport zoomed(double factor, double fraction) const;
  Viewport panned(double fraction) const;
  /// The same stretch of time, labelled from another zero.
  Viewport counted_from(std::int64_t zero_ns) const {
    return {zero_ns, start_ns + static_cast<double>(origin_ns - zero_ns), span_ns};
  }
  /// The nearest view that does not lose sight of `limits`.
  Viewport kept_near(analysis::Interval limits) const;

  bool operator==(const Viewport&) const = default;
};

struct Tick {
  double fraction = 0;
  std::string label;
};

/// At most `most` + 1 ticks, 1, 2 or 5 times a power of ten apart, labelled in one unit.
std::vector<Tick> make_ticks(const Viewport& viewport, int most);

/// From 0 to at least `most`, in at most `count` steps of 1, 2 or 5 times a power of ten.
std::vector<double> round_ticks(double most, int count);

}  // namespace weft::timeline
