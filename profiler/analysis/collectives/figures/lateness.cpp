#include <algorithm>
#include <map>

#include "profiler/analysis/collectives/stages.h"
#include "profiler/system/threads.h"

namespace weft::analysis {
namespace {

constexpr std::size_t kActivitiesKept = 5;  // A report has no room for a long tail.

/// Where a rank's capture begins, on aligned clocks.
struct CaptureStart {
  std::int64_t start_ns = kAllTime.end_ns;
  std::int64_t first_call_end_ns = kAllTime.end_ns;   ///< Of a call that holds it for its peers.
  std::int64_t first_match_end_ns = kAllTime.end_ns;  ///< Of one whose peers are in the run.
};

CaptureStart capture_start_of(const MatchState& state, std::uint32_t index) {
  const RankCalls& rank = state.ranks[index];
  CaptureStart capture{rank.first_event_ns};
  if (capture.start_ns != kAllTime.end_ns) capture.start_ns += rank.offset_at(capture.start_ns);
  for (const Call& call : rank.calls) {
    if (traits(call.op).has_peer) continue;
    const std::int64_t end_ns = call.time.end_ns + rank.offset_at(call.time.end_ns);
    capture.first_call_end_ns = std::min(capture.first_call_end_ns, end_ns);
    if (call.wait_ns) capture.first_match_end_ns = std::min(capture.first_match_end_ns, end_ns);
  }
  return capture;
}

/// Lateness lasts until the ranks first meet. If both captures began at the same point of the
/// program, the last rank was behind by the time between their starts. If not, all that is sure
/// is the waiting that came before its own.
std::int64_t brought_in_ns(const MatchState& state, const Collective& collective,
                           const std::vector<CaptureStart>& captures) {
  const CaptureStart& late = captures[*collective.last_rank_index];
  if (late.first_match_end_ns <= collective.time.start_ns + collective.late_ns) return 0;
  const CallRef first = std::ranges::min(
      collective.calls, {}, [&](CallRef ref) { return state.aligned_time(ref).start_ns; });
  const CaptureStart& early = captures[first.rank_index];
  const bool same_point = early.first_call_end_ns > collective.time.start_ns;
  const std::int64_t behind_ns =
      late.start_ns - (same_point ? early.start_ns : collective.time.start_ns);
  return std::clamp<std::int64_t>(behind_ns, 0, collective.late_ns);
}

/// The events of a rank that may explain its `lateness`, by track: first its device's work, then
/// the threads that issue its calls, then the others. Ranges that hold a call, such as the step,
/// explain nothing.
std::map<std::pair<int, model::TrackId>, std::vector<EventId>> events_during(
    const RankView& view, const RankCalls& rank, const IntervalSet& lateness) {
  const model::Events& events = view.events;
  std::vector<std::vector<std::int64_t>> launches_ns(view.rank.tracks.size());
  for (const Call& call : rank.calls) {
    if (call.launch != kNoEvent)
      launches_ns[events.track[call.launch]].push_back(events.start_ns[call.launch]);
  }
  for (auto& starts : launches_ns) std::ranges::sort(starts);
  std::map<std::pair<int, model::TrackId>, std::vector<EventId>> tracks;
  for (EventId event = 0; event < events.size(); ++event) {
    if (!view.is_chosen(event) || lateness.covered_ns(view.time_of(event)) == 0) continue;
    const model::TrackId track = events.track[event];
    const bool on_device = view.device_tracks()[track];
    const Role& role = view.role_of(event);
    const auto next = std::ranges::lower_bound(launches_ns[track], events.start_ns[event]);
    const bool says_nothing = on_device || role.category == Category::kCapture ||
                              role.category == Category::kWeftWait || role.is(Tag::kProfilerStep) ||
                              (next != launches_ns[track].end() && *next < events.end_ns(event));
    if (view.work[event] == Work::kNone && says_nothing) continue;
    tracks[{on_device ? 0 : launches_ns[track].empty() ? 2 : 1, track}].push_back(event);
  }
  return tracks;
}

/// On the host, a range such as a backward function is compute if operators fill most of it.
Work work_of_range(const RankView& view, EventId event) {
  if (view.on_device() || view.work[event] != Work::kNone) return view.work[event];
  const Interval time = view.time_of(event);
  const bool is_filled = view.activity().compute.covered_ns(time) > time.length_ns() / 2;
  return is_filled ? Work::kCompute : Work::kNone;
}

/// Each moment of `left` goes to the outermost event of the first track that has one then.
std::vector<LateActivity> find_late_activities(const RankView& view, const RankCalls& rank,
                                               IntervalSet left) {
  const model::Events& events = view.events;
  std::map<model::LabelId, LateActivity> found;
  for (auto& [order, ids] : events_during(view, rank, left)) {
    sort_outermost_first(events, ids);
    std::vector<Interval> taken;
    for (const EventId event : ids) {
      Interval own = view.time_of(event);
      if (!taken.empty()) own = own.clipped_to({taken.back().end_ns, kAllTime.end_ns});
      const std::int64_t share_ns = left.covered_ns(own);
      if (share_ns == 0) continue;
      taken.push_back(own);
      LateActivity& one = found[events.label[event]];
      if (one.example == kNoEvent)
        one = {view.label_of(event).name, work_of_range(view, event), 0, event};
      if (events.duration_ns[event] > events.duration_ns[one.example]) one.example = event;
      one.total_ns += share_ns;
    }
    left = left.subtract(IntervalSet(std::move(taken)));
  }
  std::vector<LateActivity> activities;
  for (auto& entry : found) activities.push_back(std::move(entry.second));
  if (left.covered_ns() > 0)
    activities.push_back({.name = "nothing recorded", .total_ns = left.covered_ns()});
  std::ranges::stable_sort(activities, std::greater(), &LateActivity::total_ns);
  activities.resize(std::min(activities.size(), kActivitiesKept));
  return activities;
}

void weigh_late_rank(const MatchState& state, LateRank& late) {
  std::vector<Interval> awaited;  // These two are on its own clock.
  std::vector<Interval> brought;
  for (const std::uint32_t index : late.collectives) {
    const Collective& collective = state.matched[index];
    const std::int64_t first_ns = collective.time.start_ns;
    const std::int64_t own_offset_ns = state.offset_ns(
        *std::ranges::find(collective.calls, late.rank_index, &CallRef::rank_index));
    const Interval lateness = {first_ns, first_ns + collective.late_ns};
    brought.push_back(
        Interval{first_ns, first_ns + collective.brought_in_ns}.moved_by(-own_offset_ns));
    for (const CallRef ref : collective.calls) {
      const Call& call = state.call(ref);
      if (call.wait_ns == 0) continue;
      late.wait_ns += *call.wait_ns;
      const std::int64_t offset_ns = state.offset_ns(ref);
      for (const Interval time : call.event_times()) {
        const Interval wait = time.clipped_to(lateness.moved_by(-offset_ns));
        awaited.push_back(wait.moved_by(offset_ns - own_offset_ns));
      }
    }
  }
  const IntervalSet all(std::move(awaited));
  IntervalSet rest = all.subtract(IntervalSet(std::move(brought)));
  late.late_ns = all.covered_ns();
  late.brought_in_ns = late.late_ns - rest.covered_ns();
  late.instead = find_late_activities(*state.views.load(late.rank_index),
                                      state.ranks[late.rank_index], std::move(rest));
  std::ranges::stable_sort(late.collectives, {},
                           [&](auto one) { return -state.matched[one].late_ns; });
}

}  // namespace

void find_late_ranks(MatchState& state) {
  std::vector<LateRank>& late = state.late_ranks = {};
  if (state.wait_ns == 0) return;
  std::vector<CaptureStart> captures;
  for (std::uint32_t index = 0; index < state.ranks.size(); ++index) {
    captures.push_back(capture_start_of(state, index));
    late.push_back({.rank_index = index});
  }
  for (std::uint32_t index = 0; index < state.matched.size(); ++index) {
    Collective& collective = state.matched[index];
    if (collective.late_ns == 0 || collective.is_point_to_point) continue;
    collective.brought_in_ns = brought_in_ns(state, collective, captures);
    late[*collective.last_rank_index].collectives.push_back(index);
  }
  std::erase_if(late, [](const LateRank& one) { return one.collectives.empty(); });
  system::for_each_index(late.size(),
                         [&](std::size_t index) { weigh_late_rank(state, late[index]); });
  std::erase_if(late, [](const LateRank& one) { return one.late_ns == 0; });
  std::ranges::stable_sort(late, std::greater(), &LateRank::late_ns);
}

}  // namespace weft::analysis
