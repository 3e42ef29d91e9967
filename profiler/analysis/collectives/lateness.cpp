#include <algorithm>
#include <map>
#include <tuple>

#include "profiler/analysis/collectives/survey.h"
#include "profiler/system/threads.h"
#include "storage/model/ops.h"

namespace weft::analysis {
namespace {

constexpr std::size_t kActivitiesKept = 5;

/// Where a rank's capture begins, on aligned clocks.
struct Opening {
  std::int64_t start_ns = kAllTime.end_ns;
  std::int64_t first_call_end_ns = kAllTime.end_ns;   ///< Of a call that holds it for its peers.
  std::int64_t first_match_end_ns = kAllTime.end_ns;  ///< Of one whose peers are in the run.
};

Opening opening_of(const Survey& survey, std::uint32_t index) {
  const RankView& view = survey.views[index];
  const model::Events& events = view.events;
  const RankCalls& rank = survey.result.ranks[index];
  Opening opening;
  for (EventId event = 0; event < events.size(); ++event) {
    if (view.role_of(event).category == Category::kCapture || !view.is_chosen(event)) continue;
    opening.start_ns = std::min(opening.start_ns, events.start_ns[event]);
  }
  if (opening.start_ns != kAllTime.end_ns) opening.start_ns += rank.offset_at(opening.start_ns);
  for (const Call& call : rank.calls) {
    if (traits(call.op).has_peer) continue;
    const std::int64_t end_ns = call.time.end_ns + rank.offset_at(call.time.end_ns);
    opening.first_call_end_ns = std::min(opening.first_call_end_ns, end_ns);
    if (call.wait_ns) opening.first_match_end_ns = std::min(opening.first_match_end_ns, end_ns);
  }
  return opening;
}

/// Lateness lasts until the ranks first meet. If both captures began at the same point of the
/// program, the last rank was behind by the time between their starts. If not, all that is sure
/// is the waiting that came before its own.
std::int64_t brought_in_ns(const Survey& survey, const Collective& collective,
                           const std::vector<Opening>& openings) {
  const Opening& late = openings[*collective.last_rank_index];
  if (late.first_match_end_ns <= collective.time.start_ns + collective.late_ns) return 0;
  const CallRef first = *std::find_if(
      collective.calls.begin(), collective.calls.end(),
      [&](CallRef ref) { return survey.aligned_time(ref).start_ns == collective.time.start_ns; });
  const Opening& early = openings[first.rank_index];
  const bool same_point = early.first_call_end_ns > collective.time.start_ns;
  const std::int64_t behind_ns =
      late.start_ns - (same_point ? early.start_ns : collective.time.start_ns);
  return std::clamp<std::int64_t>(behind_ns, 0, collective.late_ns);
}

/// Shares out a rank's lateness: first to its device's work, then to the threads that issue its
/// calls, then to the others. On a thread the outermost ranges count, except those that hold a
/// call, such as the step.
class LateActivityFinder {
 public:
  LateActivityFinder(const Survey& survey, std::uint32_t index, IntervalSet lateness)
      : view_(survey.views[index]),
        left_(std::move(lateness)),
        launches_ns_(view_.rank.tracks.size()) {
    for (const Call& call : survey.result.ranks[index].calls) {
      if (call.launch == kNoEvent) continue;
      launches_ns_[view_.events.track[call.launch]].push_back(view_.events.start_ns[call.launch]);
    }
    for (auto& starts : launches_ns_) std::sort(starts.begin(), starts.end());
  }

  std::vector<LateActivity> find() && {
    const model::Events& events = view_.events;
    const std::vector<bool>& on_device = view_.device_tracks();
    std::map<std::pair<int, model::TrackId>, std::vector<EventId>> tracks;
    for (EventId event = 0; event < events.size(); ++event) {
      const model::TrackId track = events.track[event];
      if (!view_.is_chosen(event) || left_.covered_ns(view_.time_of(event)) == 0) continue;
      if (view_.work[event] == Work::kNone && (on_device[track] || says_nothing(event))) continue;
      tracks[{on_device[track] ? 0 : launches_ns_[track].empty() ? 2 : 1, track}].push_back(event);
    }
    for (auto& entry : tracks) share_out(entry.second);

    std::vector<LateActivity> activities;
    for (auto& entry : found_) activities.push_back(std::move(entry.second));
    if (left_.covered_ns() > 0)
      activities.push_back({.name = "nothing recorded", .total_ns = left_.covered_ns()});
    std::stable_sort(
        activities.begin(), activities.end(),
        [](const LateActivity& a, const LateActivity& b) { return a.total_ns > b.total_ns; });
    activities.resize(std::min(activities.size(), kActivitiesKept));
    return activities;
  }

 private:
  bool says_nothing(EventId event) const {
    const model::Events& events = view_.events;
    const Role& role = view_.role_of(event);
    if (role.category == Category::kCapture || role.category == Category::kWeftWait ||
        role.is(Tag::kProfilerStep)) {
      return true;
    }
    const std::vector<std::int64_t>& starts = launches_ns_[events.track[event]];
    const auto next = std::lower_bound(starts.begin(), starts.end(), events.start_ns[event]);
    return next != starts.end() && *next < events.end_ns(event);
  }

  /// On the host, a range such as a backward function is compute if operators fill most of it.
  Work work_of(EventId event) const {
    if (view_.on_device() || view_.work[event] != Work::kNone) return view_.work[event];
    const Interval time = interval_of(view_.events, event);
    return view_.activity().compute.covered_ns(time) > time.length_ns() / 2 ? Work::kCompute
                                                                            : Work::kNone;
  }

  void share_out(std::vector<EventId>& ids) {
    const model::Events& events = view_.events;
    sort_outermost_first(events, ids);
    std::vector<Interval> taken;
    for (const EventId event : ids) {
      Interval own = interval_of(events, event);
      if (!taken.empty()) own = own.clipped_to({taken.back().end_ns, kAllTime.end_ns});
      const std::int64_t share_ns = left_.covered_ns(own);
      if (share_ns == 0) continue;
      taken.push_back(own);
      LateActivity& activity = found_[events.label[event]];
      if (activity.example == kNoEvent)
        activity = {view_.label_of(event).name, work_of(event), 0, event};
      if (events.duration_ns[event] > events.duration_ns[activity.example])
        activity.example = event;
      activity.total_ns += share_ns;
    }
    left_ = left_.subtract(IntervalSet(std::move(taken)));
  }

  const RankView& view_;
  IntervalSet left_;
  std::vector<std::vector<std::int64_t>> launches_ns_;  // By track.
  std::map<model::LabelId, LateActivity> found_;
};

void weigh_late_rank(const Survey& survey, LateRank& late) {
  const Collectives& result = survey.result;
  std::vector<Interval> awaited;  // These two are on its own clock.
  std::vector<Interval> brought;
  for (const std::uint32_t index : late.collectives) {
    const Collective& collective = result.matched[index];
    const std::int64_t first_ns = collective.time.start_ns;
    const std::int64_t own_offset_ns = survey.offset_ns(
        *std::ranges::find(collective.calls, late.rank_index, &CallRef::rank_index));
    const Interval lateness = {first_ns, first_ns + collective.late_ns};
    brought.push_back(
        Interval{first_ns, first_ns + collective.brought_in_ns}.moved_by(-own_offset_ns));
    for (const CallRef ref : collective.calls) {
      const Call& call = result.call(ref);
      if (call.wait_ns == 0) continue;
      late.wait_ns += *call.wait_ns;
      const std::int64_t offset_ns = survey.offset_ns(ref);
      for (const EventId event : call.events) {
        const Interval wait = interval_of(survey.run.ranks[ref.rank_index].events, event)
                                  .clipped_to(lateness.moved_by(-offset_ns));
        awaited.push_back(wait.moved_by(offset_ns - own_offset_ns));
      }
    }
  }
  const IntervalSet all(std::move(awaited));
  IntervalSet rest = all.subtract(IntervalSet(std::move(brought)));
  late.late_ns = all.covered_ns();
  late.brought_in_ns = late.late_ns - rest.covered_ns();
  late.instead = LateActivityFinder(survey, late.rank_index, std::move(rest)).find();
  std::stable_sort(late.collectives.begin(), late.collectives.end(), [&](auto a, auto b) {
    return result.matched[a].late_ns > result.matched[b].late_ns;
  });
}

}  // namespace

void find_late_ranks(Survey& survey) {
  Collectives& result = survey.result;
  if (result.wait_ns == 0) return;
  std::vector<Opening> openings;
  std::vector<LateRank>& late = result.late_ranks;
  for (std::uint32_t index = 0; index < result.ranks.size(); ++index) {
    openings.push_back(opening_of(survey, index));
    late.push_back({.rank_index = index});
  }
  for (std::uint32_t index = 0; index < result.matched.size(); ++index) {
    Collective& collective = result.matched[index];
    if (collective.late_ns == 0 || collective.is_point_to_point) continue;
    collective.brought_in_ns = brought_in_ns(survey, collective, openings);
    late[*collective.last_rank_index].collectives.push_back(index);
  }
  std::erase_if(late, [](const LateRank& one) { return one.collectives.empty(); });
  system::for_each_index(late.size(),
                         [&](std::size_t index) { weigh_late_rank(survey, late[index]); });
  std::erase_if(late, [](const LateRank& one) { return one.late_ns == 0; });
  std::stable_sort(late.begin(), late.end(),
                   [](const LateRank& a, const LateRank& b) { return a.late_ns > b.late_ns; });
}

}  // namespace weft::analysis
