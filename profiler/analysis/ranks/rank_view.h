#pragma once

#include <deque>
#include <limits>
#include <optional>
#include <stop_token>
#include <unordered_map>
#include <vector>

#include "profiler/analysis/intervals.h"
#include "profiler/analysis/roles/roles.h"
#include "profiler/analysis/stage.h"

namespace weft::analysis {

using model::EventId;

inline constexpr EventId kNoEvent = std::numeric_limits<EventId>::max();

/// Whose time a rank's figures measure: its device's, or its host's if it has no device work.
enum class Basis : std::uint8_t { kDevice, kHost };

const char* basis_name(Basis basis);

/// When a rank computes and when it communicates.
struct Activity {
  IntervalSet compute;
  IntervalSet communication;
  IntervalSet exposed;  ///< Communication with no compute beside it.
};

/// What is known of a rank also while its events are not in memory.
struct RankFacts {
  std::uint32_t index = 0;  ///< In run.ranks.
  Basis basis = Basis::kDevice;
  bool is_shown = true;   ///< If not, as after --ranks, it is only a peer of the others.
  bool is_empty = false;  ///< It recorded no work where its peers did, so its figures are unknown.
  bool communicates = false;
  std::optional<Interval> span;  ///< Of its work, on its own clock.

  bool on_device() const { return basis == Basis::kDevice; }
  bool counts() const { return is_shown && !is_empty; }
};

/// One rank's events, with all that can be said of them without the other ranks. Its times are on
/// its own clock.
class RankView : public RankFacts {
  std::shared_ptr<const model::Events> loaded_;

 public:
  /// Loads the events if they are on disk.
  RankView(const model::Run& whole, const Roles& label_roles, std::uint32_t rank_index,
           std::stop_token stop);

  const model::Run& run;
  const Roles& roles;
  const model::Rank& rank;
  const model::Events& events;  ///< Not rank.events, which may be empty.

  std::vector<Work> work;  ///< By event.
  /// Kernels that were launched early, and only waited for the communication before them on their
  /// stream: when that ended.
  std::unordered_map<EventId, std::int64_t> released_ns;
  std::vector<std::int64_t> capture_starts_ns;  ///< In order. Empty or one for a single capture.
  /// From the last work of one capture to the first of the next, when the profiler was off.
  IntervalSet unprofiled;
  /// By event; empty unless steps were chosen. The others are no work, and nothing shows them.
  std::vector<bool> chosen;

  bool is_chosen(EventId event) const { return chosen.empty() || chosen[event]; }
  const model::Label& label_of(EventId event) const { return run.labels[events.label[event]]; }
  const Role& role_of(EventId event) const { return roles[events.label[event]]; }
  Interval time_of(EventId event) const { return interval_of(events, event); }
  /// time_of(), less any wait to be released.
  Interval working_time_of(EventId event) const;

  /// The events of which `is_wanted` holds, in the source's order.
  template <typename IsWanted>
  std::vector<EventId> events_where(const IsWanted& is_wanted) const {
    check_cancelled();
    std::vector<EventId> found;
    for (EventId event = 0, count = events.size(); event < count; ++event) {
      if (is_wanted(event)) found.push_back(event);
    }
    return found;
  }
  std::vector<EventId> events_of(Work kind) const;
  /// Splits `ids` by track, each in the order of sort_outermost_first().
  std::vector<std::vector<EventId>> by_track(const std::vector<EventId>& ids) const;
  /// From the first start to the last end of the work that touches `window`.
  std::optional<Interval> work_span(Interval window = kAllTime) const;

  /// By track: whether it is a device's stream rather than a host's thread.
  const std::vector<bool>& device_tracks() const;
  /// The host call that launched an event: the one of its process with its correlation id. All the
  /// work of a graph has the graph's launch. kNoEvent for host events, and for work that was queued
  /// before the capture began. A host's collective among device work is its own launch.
  EventId launch_of(EventId event) const {
    if (on_device() && work[event] != Work::kNone && role_of(event).host) return event;
    return launches()[event];
  }
  const Activity& activity() const;

  /// Frees the launches and the activity, which no other thread may be using.
  void forget_stages();
  /// Throws Error(kAborted) if the analysis was asked to stop.
  void check_cancelled() const;

 private:
  const std::vector<EventId>& launches() const;

  std::stop_token stop_;
  Stage<std::vector<bool>> device_tracks_;
  Stage<std::vector<EventId>> launches_;
  Stage<Activity> activity_;
};

/// One for each of run.ranks.
using RankViews = std::deque<RankView>;

/// Orders events by start, with the longer first, so that a range precedes what it encloses.
void sort_outermost_first(const model::Events& events, std::vector<EventId>& ids);

}  // namespace weft::analysis
