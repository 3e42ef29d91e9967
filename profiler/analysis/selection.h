#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/analysis/steps/steps.h"

namespace weft::analysis {

/// Numbers and ranges as the user writes them: "0,4-7".
class NumberList {
 public:
  /// Throws Error(kInvalidArgument), naming `option`.
  NumberList(std::string_view option, std::string_view text);

  bool empty() const { return ranges_.empty(); }
  bool holds(std::int64_t number) const;
  /// The first part that holds none of `numbers`, as "7" or "4 to 7".
  std::optional<std::string> first_missing(const std::vector<std::int64_t>& numbers) const;
  /// Throws Error(kInvalidArgument), naming `option`, if a part holds none of the run's ranks.
  void check_ranks(std::string_view option, const model::Run& run) const;

 private:
  struct Range {
    std::int64_t first = 0;
    std::int64_t last = 0;

    bool holds(std::int64_t number) const { return number >= first && number <= last; }
  };

  std::vector<Range> ranges_;
};

/// The part of a run that the user asked for, as they wrote it. Empty text selects everything.
struct Selection {
  std::string ranks{};      ///< Like "0,4-7".
  std::string window{};     ///< Like "2ms:5.5ms". Either end may be left out.
  std::string steps{};      ///< Like "3-5".
  std::string step_name{};  ///< That of find_steps().

  bool operator==(const Selection&) const = default;

  /// Throws Error(kInvalidArgument) for text that means nothing. Call it before long work.
  void check() const;
  /// The window, from time 0. An open end is that of kAllTime.
  std::optional<Interval> offsets() const;

  // The next three throw Error(kInvalidArgument) if the run has nothing of what is asked for.

  /// The window in the events' own time.
  Interval window_in(const model::Run& run, std::int64_t origin_ns) const;
  /// Marks the other ranks as not shown.
  void filter_ranks(Ranks& all) const;
  /// Leaves the chosen steps, and makes all the events that they do not own no work. Returns what
  /// is in doubt.
  std::vector<model::Warning> filter_steps(Ranks& all, Steps& found) const;
};

}  // namespace weft::analysis
