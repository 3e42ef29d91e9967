#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "profiler/analysis/args.h"
#include "profiler/analysis/collectives/pairing.h"
#include "profiler/analysis/collectives/survey.h"
#include "storage/model/ops.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

constexpr std::int64_t kCoarsestStampNs = 1000;
constexpr std::size_t kFewAnchors = 3;
/// Enough anchors for a median that a few stragglers do not move.
constexpr std::size_t kAnchorsPerPoint = 8;
constexpr std::size_t kMostPoints = 64;
/// NTP slews a clock by at most 500 ppm, and two can go opposite ways.
constexpr double kFastestDrift = 1e-3;

struct ClockFix {
  bool is_settled = false;
  std::int64_t offset_ns = 0;
  std::optional<std::int64_t> error_ns;
  std::vector<ClockPoint> drift{};

  std::int64_t offset_at(std::int64_t time_ns) const {
    return drift.empty() ? offset_ns : offset_along(drift, time_ns);
  }
};

/// What the ends of collectives say about one clock.
struct Anchors {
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
std::int64_t error_of(const ClockFix& fix, const std::vector<ClockPoint>& ends) {
  std::vector<std::int64_t> misses;
  misses.reserve(ends.size());
  for (const ClockPoint end : ends) {
    misses.push_back(std::abs(end.offset_ns - fix.offset_at(end.time_ns)));
  }
  const auto nth = misses.begin() + std::ssize(misses) * 9 / 10;
  std::ranges::nth_element(misses, nth);
  return *nth + kCoarsestStampNs;
}

/// Empty where there are too few ends, or no clock could change so fast.
std::vector<ClockPoint> drift_of(const std::vector<ClockPoint>& ends) {
  const std::size_t count = std::min(ends.size() / kAnchorsPerPoint, kMostPoints);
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

ClockFix fix_from(Anchors anchors) {
  std::vector<ClockPoint>& ends = anchors.ends;
  std::ranges::stable_sort(ends, {}, &ClockPoint::time_ns);
  ClockFix fix{true, median_point(ends).offset_ns, {}};
  std::int64_t error_ns = error_of(fix, ends);
  // Too few to show a spread. But no rank ends before the last has started.
  if (ends.size() < kFewAnchors) error_ns = std::max(error_ns, anchors.shortest_ns);
  const ClockFix drifting{true, fix.offset_ns, {}, drift_of(ends)};
  const std::int64_t drifting_error_ns =
      drifting.drift.empty() ? error_ns : error_of(drifting, ends);
  // Following mere jitter gains little.
  if (2 * drifting_error_ns < error_ns) {
    fix = drifting;
    error_ns = drifting_error_ns;
  } else if (std::abs(fix.offset_ns) <= error_ns) {
    error_ns += std::abs(std::exchange(fix.offset_ns, 0));
  }
  if (anchors.inherited_error_ns) fix.error_ns = error_ns + *anchors.inherited_error_ns;
  return fix;
}

/// Ties to the settled clocks those that share a call with one. Returns whether there were any.
bool spread_fixes(const Survey& survey, std::vector<ClockFix>& fixes, bool only_synchronising) {
  const auto fix_of = [&](CallRef ref) -> const ClockFix& {
    return fixes[survey.clocks[ref.rank_index]];
  };
  std::map<std::uint32_t, Anchors> anchors;
  for (const Collective& collective : survey.result.matched) {
    const auto settled = std::find_if(collective.calls.begin(), collective.calls.end(),
                                      [&](CallRef ref) { return fix_of(ref).is_settled; });
    if (settled == collective.calls.end()) continue;
    const Call& known = survey.result.call(*settled);
    if (only_synchronising && !traits(known.op).synchronises) continue;
    for (const CallRef ref : collective.calls) {
      if (fix_of(ref).is_settled) continue;
      const Interval time = survey.result.call(ref).time;
      Anchors& own = anchors[survey.clocks[ref.rank_index]];
      const std::int64_t end_ns = known.time.end_ns + fix_of(*settled).offset_at(known.time.end_ns);
      own.ends.push_back({time.end_ns, end_ns - time.end_ns});
      own.shortest_ns = std::min({own.shortest_ns, time.length_ns(), known.time.length_ns()});
      const auto error_ns = fix_of(*settled).error_ns;
      own.inherited_error_ns = own.inherited_error_ns && error_ns
                                   ? std::max(own.inherited_error_ns, error_ns)
                                   : std::nullopt;
    }
  }
  for (auto& [clock, own] : anchors) fixes[clock] = fix_from(std::move(own));
  return !anchors.empty();
}

std::vector<ClockFix> fix_clocks(const Survey& survey) {
  std::vector<ClockFix> fixes(survey.clocks.size());
  bool is_first = true;
  for (const Collective& collective : survey.result.matched) {
    ClockFix& root = fixes[survey.clocks[collective.calls[0].rank_index]];
    if (root.is_settled) continue;
    root.is_settled = true;
    if (std::exchange(is_first, false)) root.error_ns = 0;
    while (spread_fixes(survey, fixes, true) || spread_fixes(survey, fixes, false)) {
    }
  }
  if (is_first && !fixes.empty()) fixes[0].error_ns = 0;
  return fixes;
}

/// Whether a rank's GPU ends collectives a steady time from a peer's, and far longer than a
/// transfer explains.
bool is_steadily_apart(const std::vector<ClockPoint>& ends) {
  constexpr std::int64_t kLeastApartNs = 100'000;
  if (ends.size() < kAnchorsPerPoint) return false;
  const ClockFix fix{true, median_point(ends).offset_ns, {}};
  return std::abs(fix.offset_ns) > std::max(kLeastApartNs, 10 * error_of(fix, ends));
}

/// Containers on several hosts can have one name. No rank ends a collective before another has
/// started it, so one that mostly seems to has a clock of its own. So has one that is steadily
/// apart.
void separate_impossible_clocks(Survey& survey) {
  std::vector<std::int64_t> votes(survey.clocks.size());
  std::vector<std::vector<ClockPoint>> ends(survey.clocks.size());
  for (const Collective& collective : survey.result.matched) {
    if (!traits(survey.call(collective.calls[0]).op).synchronises) continue;
    std::map<std::uint32_t, Interval> firsts;
    for (const CallRef ref : collective.calls) {
      const Interval own = survey.call(ref).time;
      const auto [first, is_first] = firsts.try_emplace(survey.clocks[ref.rank_index], own);
      if (is_first) continue;
      const std::int64_t apart_ns =
          std::max(own.start_ns - first->second.end_ns, first->second.start_ns - own.end_ns);
      votes[ref.rank_index] += apart_ns > kStampNoiseNs ? 1 : -1;
      ends[ref.rank_index].push_back({own.end_ns, first->second.end_ns - own.end_ns});
    }
  }
  for (std::uint32_t index = 0; index < votes.size(); ++index) {
    const bool is_measured =
        survey.run.ranks[index].attributes.contains(model::attribute::kClockError);
    const bool is_apart = survey.views[index].on_device() && is_steadily_apart(ends[index]);
    if ((votes[index] > 0 || is_apart) && !is_measured) survey.clocks[index] = index;
  }
}

}  // namespace

std::int64_t offset_along(const std::vector<ClockPoint>& points, std::int64_t time_ns) {
  const auto to = std::ranges::upper_bound(points.begin() + 1, points.end() - 1, time_ns, {},
                                           &ClockPoint::time_ns);
  const ClockPoint from = *(to - 1);
  const double slope = static_cast<double>(to->offset_ns - from.offset_ns) /
                       static_cast<double>(to->time_ns - from.time_ns);
  return from.offset_ns + std::llround(slope * static_cast<double>(time_ns - from.time_ns));
}

std::vector<std::uint32_t> number_clocks(const model::Run& run) {
  std::map<std::string_view, std::uint32_t> first_ranks;
  std::vector<std::uint32_t> clocks;
  for (const model::Rank& rank : run.ranks) {
    std::string_view place = model::rank_attribute(rank, model::attribute::kHost);
    if (place.empty()) place = model::rank_attribute(rank, model::attribute::kFile);
    std::uint32_t clock = clocks.size();
    if (!place.empty()) clock = first_ranks.try_emplace(place, clock).first->second;
    clocks.push_back(rank.attributes.contains(model::attribute::kClockError) ? 0 : clock);
  }
  return clocks;
}

void align_clocks(Survey& survey) {
  separate_impossible_clocks(survey);
  const std::vector<ClockFix> fixes = fix_clocks(survey);
  std::int64_t moved = 0;
  std::int64_t furthest_ns = 0;
  std::int64_t worst_error_ns = 0;
  for (std::size_t index = 0; index < survey.clocks.size(); ++index) {
    RankCalls& rank = survey.result.ranks[index];
    const ClockFix& fix = fixes[survey.clocks[index]];
    const auto measured_ns =
        parse_count(model::rank_attribute(survey.run.ranks[index], model::attribute::kClockError));
    rank.clock_offset_ns = fix.offset_ns;
    rank.drift = fix.drift;
    rank.clock_error_ns = measured_ns ? measured_ns : fix.error_ns;
    moved += fix.offset_ns != 0 ? 1 : 0;
    furthest_ns = std::max(furthest_ns, std::abs(fix.offset_ns));
    worst_error_ns = std::max(worst_error_ns, rank.clock_error_ns.value_or(0));
    if (!rank.clock_error_ns && !rank.calls.empty()) {
      survey.note("unknown_clocks",
                  fmt::format("no collective ties rank {}'s clock to the others', so its times "
                              "cannot be compared with theirs",
                              survey.rank_number(index)));
    }
  }
  if (moved == 0) return;
  survey.note(
      "clocks_aligned",
      fmt::format("clocks were moved by up to {} so that collectives end together, and "
                  "now agree within {}",
                  model::format_duration(furthest_ns), model::format_duration(worst_error_ns)),
      moved);
}

}  // namespace weft::analysis
