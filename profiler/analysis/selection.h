#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "profiler/analysis/intervals.h"
#include "storage/model/run.h"

namespace weft::analysis {

/// Time 0 of windows and of timelines: the start of the run's first work, else of its first event.
std::int64_t time_origin_ns(const model::Run& run);

/// The part of a run that the user asked for.
class Selection {
 public:
  /// `ranks` is like "0,4-7" and `window` like "2ms:5.5ms", where either end may be left out.
  /// Empty text selects everything. Throws Error(kInvalidArgument).
  Selection(std::string_view ranks, std::string_view window);

  /// From the time origin; empty if there is no window. An open end is that of kAllTime.
  const std::optional<Interval>& offsets() const { return offsets_; }

  /// Removes the other ranks from `run`, and returns the window in the events' own time. Throws
  /// Error(kInvalidArgument) for ranks or a window that the run has nothing of.
  Interval narrow(model::Run& run) const;

 private:
  struct RankRange {
    int first = 0;
    int last = 0;

    bool holds(const model::Rank& rank) const {
      return rank.number && *rank.number >= first && *rank.number <= last;
    }
  };

  Interval window_in(const model::Run& run) const;
  void keep_ranks(model::Run& run) const;

  std::vector<RankRange> ranks_;
  std::optional<Interval> offsets_;
};

}  // namespace weft::analysis
