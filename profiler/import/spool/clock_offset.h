#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

namespace weft::readers {

/// One comparison of a rank's CLOCK_MONOTONIC with rank 0's.
struct ClockSample {
  std::int64_t local_ns = 0;
  std::int64_t offset_ns = 0;  ///< Rank 0's clock minus this one.
  std::int64_t error_ns = 0;   ///< The true offset is no further away.
};

/// The offset drifts along a straight line through two samples, and stays put if they are one.
struct ClockOffset {
  ClockSample start;
  ClockSample end;

  std::int64_t at(std::int64_t local_ns) const {
    if (end.local_ns <= start.local_ns) return start.offset_ns;
    const double share = static_cast<double>(local_ns - start.local_ns) /
                         static_cast<double>(end.local_ns - start.local_ns);
    return start.offset_ns +
           std::llround(share * static_cast<double>(end.offset_ns - start.offset_ns));
  }
  std::int64_t error_ns() const { return std::max(start.error_ns, end.error_ns); }
};

/// By rank.
using ClockOffsets = std::map<int, ClockOffset>;

}  // namespace weft::readers
