#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/analysis/intervals.h"
#include "profiler/analysis/work.h"
#include "storage/model/run.h"

namespace weft::analysis {

/// Time 0 of windows and of timelines: the start of the run's first work, else of its first event.
std::int64_t time_origin_ns(const model::Run& run);
/// The same, for a caller that has classify(run) already.
std::int64_t time_origin_ns(const model::Run& run, const std::vector<RankWork>& work);

/// Numbers and ranges as the user writes them: "0,4-7".
class NumberList {
 public:
  /// Throws Error(kInvalidArgument), naming `option`.
  NumberList(std::string_view option, std::string_view text);

  bool empty() const { return ranges_.empty(); }
  bool holds(std::int64_t number) const;
  /// The first part that holds none of `numbers`, as "7" or "4 to 7".
  std::optional<std::string> first_missing(const std::vector<std::int64_t>& numbers) const;

 private:
  struct Range {
    std::int64_t first = 0;
    std::int64_t last = 0;

    bool holds(std::int64_t number) const { return number >= first && number <= last; }
  };

  std::vector<Range> ranges_;
};

/// The part of a run that the user asked for.
class Selection {
 public:
  /// `ranks` and `steps` are like "0,4-7" and `window` like "2ms:5.5ms", where either end may be
  /// left out. `step_name` is that of find_steps().
  /// Empty text selects everything. Throws Error(kInvalidArgument).
  Selection(std::string_view ranks, std::string_view window, std::string_view steps = {},
            std::string_view step_name = {});

  /// From the time origin; empty if there is no window. An open end is that of kAllTime.
  const std::optional<Interval>& offsets() const { return offsets_; }

  /// Marks the other ranks as not shown, and removes all events that the chosen steps do not own.
  /// Returns the window in the events' own time. Throws Error(kInvalidArgument) for ranks, steps or
  /// a window that the run has nothing of.
  Interval narrow(model::Run& run) const;

 private:
  Interval window_in(const model::Run& run) const;
  void keep_ranks(model::Run& run) const;
  void keep_steps(model::Run& run) const;

  NumberList ranks_;
  NumberList steps_;
  std::string step_name_;
  std::optional<Interval> offsets_;
};

}  // namespace weft::analysis
