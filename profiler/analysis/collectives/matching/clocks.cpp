// Ranks of one host or file share a clock, as do those whose offset was measured during capture.
// Any other clock is moved by the median difference between the ends of its collectives and those
// of a rank that is aligned already. The error is the 90th percentile of what is left, plus that
// rank's own. An offset within the error is added to it, and not applied. With enough collectives,
// the offset follows drift along running medians. A rank that always finishes a little after its
// peers cannot be told from one whose clock is ahead.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "profiler/analysis/args.h"
#include "profiler/analysis/collectives/matching/pairing.h"
#include "profiler/analysis/collectives/stages.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

/// Enough ends for a median that a few stragglers do not move.
constexpr std::size_t kEndsPerPoint = 8;
constexpr std::size_t kMostPoints = 64;  // Bounds what is kept for each rank.
/// NTP slews a clock by at most 500 ppm, and two can go opposite ways.
constexpr double kFastestDrift = 1e-3;
/// Following mere jitter gains little, so drift must divide the error by this.
constexpr std::int64_t kLeastDriftGain = 2;
/// A transfer does not explain ends that are this far apart, by an amount this many times its
/// error.
constexpr std::int64_t kLeastApartNs = 100'000;
constexpr std::int64_t kLeastApartErrors = 10;

/// By clock. Empty until it is tied to the others.
using ClockFixes = std::vector<std::optional<RankClock>>;

/// What the ends of collectives say about one clock.
struct ClockEvidence {
  std::vector<ClockPoint> ends;
  std::int64_t shortest_ns = kAllTime.end_ns;
  std::optional<std::int64_t> inherited_error_ns = 0;
};

ClockPoint median_point(std::span<const ClockPoint> points) {
  std::vector<ClockPoint> own(points.begin(), points.end());
  const auto middle = own.begin() + std::ssize(own) / 2;
  std::ranges::nth_element(own, middle, {}, &ClockPoint::offset_ns);
  return *middle;
}

/// How far nine in ten ends are from where the fix puts them.
std::int64_t error_of(const RankClock& fix, const std::vector<ClockPoint>& ends) {
  std::vector<std::int64_t> misses;
  for (const ClockPoint end : ends) {
    misses.push_back(std::abs(end.offset_ns - fix.offset_at(end.time_ns)));
  }
  const auto nth = misses.begin() + std::ssize(misses) * 9 / 10;
  std::ranges::nth_element(misses, nth);
  return *nth + kCoarsestStampNs;
}

/// Empty where there are too few ends, or no clock could change so fast.
std::vector<ClockPoint> drift_of(const std::vector<ClockPoint>& ends) {
  const std::size_t count = std::min(ends.size() / kEndsPerPoint, kMostPoints);
  std::vector<ClockPoint> points;
  for (std::size_t i = 0; count > 1 && i < count; ++i) {
    const std::size_t first = i * ends.size() / count;
    const ClockPoint point =
        median_point(std::span(ends).subspan(first, (i + 1) * ends.size() / count - first));
    if (i > 0 && static_cast<double>(std::abs(point.offset_ns - points.back().offset_ns)) >=
                     kFastestDrift * static_cast<double>(point.time_ns - points.back().time_ns)) {
      continue;
    }
    points.push_back(point);
  }
  return points.size() > 1 ? points : std::vector<ClockPoint>();
}

RankClock fix_from(ClockEvidence evidence) {
  std::vector<ClockPoint>& ends = evidence.ends;
  std::ranges::stable_sort(ends, {}, &ClockPoint::time_ns);
  RankClock fix{median_point(ends).offset_ns};
  std::int64_t error_ns = error_of(fix, ends);
  // However few the ends, no rank ends before the last has started.
  if (std::ssize(ends) < kFewestPairsForSpread) error_ns = std::max(error_ns, evidence.shortest_ns);
  const RankClock drifting{fix.clock_offset_ns, {}, drift_of(ends)};
  if (!drifting.drift.empty() && kLeastDriftGain * error_of(drifting, ends) < error_ns) {
    fix = drifting;
    error_ns = error_of(drifting, ends);
  } else if (std::abs(fix.clock_offset_ns) <= error_ns) {
    error_ns += std::abs(std::exchange(fix.clock_offset_ns, 0));
  }
  if (evidence.inherited_error_ns) fix.clock_error_ns = error_ns + *evidence.inherited_error_ns;
  return fix;
}

/// Ties to the settled clocks those that share a call with one. Returns whether there were any.
bool spread_fixes(const MatchState& state, ClockFixes& fixes, bool only_synchronising) {
  const auto is_settled = [&](CallRef ref) {
    return fixes[state.clocks[ref.rank_index]].has_value();
  };
  std::map<std::uint32_t, ClockEvidence> evidence;
  for (const Collective& collective : state.matched) {
    const auto settled = std::ranges::find_if(collective.calls, is_settled);
    if (settled == collective.calls.end()) continue;
    const Call& known = state.call(*settled);
    if (only_synchronising && !traits(known.op).synchronises) continue;
    const RankClock& fix = *fixes[state.clocks[settled->rank_index]];
    for (const CallRef ref : collective.calls) {
      if (is_settled(ref)) continue;
      const Interval time = state.call(ref).time;
      ClockEvidence& own = evidence[state.clocks[ref.rank_index]];
      const std::int64_t end_ns = known.time.end_ns + fix.offset_at(known.time.end_ns);
      own.ends.push_back({time.end_ns, end_ns - time.end_ns});
      own.shortest_ns = std::min({own.shortest_ns, time.length_ns(), known.time.length_ns()});
      own.inherited_error_ns = own.inherited_error_ns && fix.clock_error_ns
                                   ? std::max(own.inherited_error_ns, fix.clock_error_ns)
                                   : std::nullopt;
    }
  }
  for (auto& [clock, own] : evidence) fixes[clock] = fix_from(std::move(own));
  return !evidence.empty();
}

/// The clock of the first collective is the true one. The error of those that it does not
/// reach is unknown.
ClockFixes fix_clocks(const MatchState& state) {
  ClockFixes fixes(state.clocks.size());
  std::optional<std::int64_t> root_error_ns = 0;
  for (const Collective& collective : state.matched) {
    std::optional<RankClock>& root = fixes[state.clocks[collective.calls[0].rank_index]];
    if (root) continue;
    root = RankClock{0, std::exchange(root_error_ns, std::nullopt)};
    while (spread_fixes(state, fixes, true) || spread_fixes(state, fixes, false)) {
    }
  }
  if (root_error_ns && !fixes.empty()) fixes[0] = RankClock{0, 0};
  return fixes;
}

/// Whether a rank's GPU ends collectives a steady time from a peer's.
bool is_steadily_apart(const std::vector<ClockPoint>& ends) {
  if (ends.size() < kEndsPerPoint) return false;
  const std::int64_t offset_ns = median_point(ends).offset_ns;
  return std::abs(offset_ns) >
         std::max(kLeastApartNs, kLeastApartErrors * error_of({offset_ns}, ends));
}

/// Containers on several hosts can have one name. No rank ends a collective before another has
/// started it, so one that mostly seems to has a clock of its own. So has one that is steadily
/// apart.
void separate_impossible_clocks(MatchState& state) {
  std::vector<std::int64_t> votes(state.clocks.size());
  std::vector<std::vector<ClockPoint>> ends(state.clocks.size());
  for (const Collective& collective : state.matched) {
    if (!traits(state.call(collective.calls[0]).op).synchronises) continue;
    std::map<std::uint32_t, Interval> firsts;
    for (const CallRef ref : collective.calls) {
      const Interval own = state.call(ref).time;
      const auto [first, is_first] = firsts.try_emplace(state.clocks[ref.rank_index], own);
      if (is_first) continue;
      const std::int64_t apart_ns =
          std::max(own.start_ns - first->second.end_ns, first->second.start_ns - own.end_ns);
      votes[ref.rank_index] += apart_ns > kStampNoiseNs ? 1 : -1;
      ends[ref.rank_index].push_back({own.end_ns, first->second.end_ns - own.end_ns});
    }
  }
  for (std::uint32_t index = 0; index < votes.size(); ++index) {
    const bool is_measured =
        state.run.ranks[index].attributes.contains(model::attribute::kClockError);
    const bool is_apart = state.views[index].on_device() && is_steadily_apart(ends[index]);
    if ((votes[index] > 0 || is_apart) && !is_measured) state.clocks[index] = index;
  }
}

void move_to(RankClock& clock, std::int64_t offset_ns) {
  for (ClockPoint& point : clock.drift) point.offset_ns += offset_ns - clock.clock_offset_ns;
  clock.clock_offset_ns = offset_ns;
}

}  // namespace

std::int64_t RankClock::offset_at(std::int64_t time_ns) const {
  if (drift.empty()) return clock_offset_ns;
  // On the line through the nearest two points.
  const auto to = std::ranges::upper_bound(drift.begin() + 1, drift.end() - 1, time_ns, {},
                                           &ClockPoint::time_ns);
  const ClockPoint from = *(to - 1);
  const double slope = static_cast<double>(to->offset_ns - from.offset_ns) /
                       static_cast<double>(to->time_ns - from.time_ns);
  return from.offset_ns + std::llround(slope * static_cast<double>(time_ns - from.time_ns));
}

void number_clocks(MatchState& state) {
  std::map<std::string_view, std::uint32_t> first_ranks;
  for (const model::Rank& rank : state.run.ranks) {
    std::string_view place = model::rank_attribute(rank, model::attribute::kHost);
    if (place.empty()) place = model::rank_attribute(rank, model::attribute::kFile);
    std::uint32_t clock = state.clocks.size();
    if (!place.empty()) clock = first_ranks.try_emplace(place, clock).first->second;
    state.clocks.push_back(rank.attributes.contains(model::attribute::kClockError) ? 0 : clock);
  }
}

void align_clocks(MatchState& state) {
  separate_impossible_clocks(state);
  const ClockFixes fixes = fix_clocks(state);
  std::int64_t moved = 0;
  std::int64_t furthest_ns = 0;
  std::int64_t worst_error_ns = 0;
  for (std::size_t index = 0; index < state.clocks.size(); ++index) {
    RankCalls& rank = state.ranks[index];
    static_cast<RankClock&>(rank) = fixes[state.clocks[index]].value_or(RankClock());
    if (const auto& whole = state.run.whole_clock) move_to(rank, whole->offsets_ns[index]);
    const auto measured_ns =
        parse_count(model::rank_attribute(state.run.ranks[index], model::attribute::kClockError));
    if (measured_ns) rank.clock_error_ns = measured_ns;
    moved += rank.clock_offset_ns != 0 ? 1 : 0;
    furthest_ns = std::max(furthest_ns, std::abs(rank.clock_offset_ns));
    worst_error_ns = std::max(worst_error_ns, rank.clock_error_ns.value_or(0));
    if (!rank.clock_error_ns && !rank.calls.empty()) {
      state.note("unknown_clocks",
                 fmt::format("no collective ties rank {}'s clock to the others', so its times "
                             "cannot be compared with theirs",
                             state.rank_number(index)));
    }
  }
  state.note(
      "clocks_aligned",
      fmt::format("clocks were moved by up to {} so that collectives end together, and "
                  "now agree within {}",
                  model::format_duration(furthest_ns), model::format_duration(worst_error_ns)),
      moved);
}

}  // namespace weft::analysis
