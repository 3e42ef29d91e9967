#pragma once

#include <map>
#include <memory>

#include "profiler/analysis/collectives/collectives.h"

/// The stages from a rank's communication events to the run's collectives.
namespace weft::analysis {

/// What matching needs to know of a call, beyond the Call.
struct CallHints {
  std::string group_name;
  std::optional<int> group_size;
  std::optional<int> position;                 ///< The rank's own place in the group.
  std::optional<std::int64_t> bytes_per_rank;  ///< To be multiplied by the group's size.
  model::TrackId track = 0;
  std::int64_t issued_ns = 0;  ///< Orders it among the rank's calls.
  bool is_gloo = false;
  bool is_vague = false;  ///< Only a kernel's name gave its op, which may stand for others.
};

/// What calls say of their group, beyond its name.
struct GroupText {
  std::string group_description;
  std::string group_ranks;  ///< As the trace wrote them.
};

struct FoundCalls {
  std::vector<Call> calls;  ///< By start. Their groups and bytes are yet to be settled.
  std::vector<CallHints> hints;
  std::map<std::string, GroupText> groups;        ///< By name, from the first call of each.
  std::int64_t first_event_ns = kAllTime.end_ns;  ///< Where the rank's capture begins.
};

/// One for each rank.
std::vector<FoundCalls> find_calls(const Ranks& ranks, const Steps& steps);

/// Tells which calls are one collective, aligns the clocks by those, and measures them.
Collectives match_calls(const Ranks& ranks, std::vector<FoundCalls> calls);

/// Keeps the collectives that touch `window` and a rank that is shown, whole, and draws the totals
/// and the late ranks from those. The calls of the others stay, with kNoIndex for their collective.
std::shared_ptr<const Collectives> filter_collectives(const std::shared_ptr<const Collectives>& all,
                                                      const Ranks& ranks, Interval window);

/// When the call's events run, on its rank's clock.
IntervalSet busy_time(const Call& call);

struct CallPart {
  std::uint32_t call = 0;
  Interval time;
};

/// Disjoint parts of a rank's calls: where several run at once, the first to start has the time.
std::vector<CallPart> divide_busy_time(const std::vector<Call>& calls);

}  // namespace weft::analysis
