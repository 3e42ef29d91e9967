#include <algorithm>
#include <map>
#include <tuple>

#include "profiler/analysis/collectives/ops.h"
#include "profiler/analysis/collectives/survey.h"
#include "profiler/analysis/parallel.h"

namespace weft::analysis {
namespace {

constexpr std::size_t kPastimesKept = 5;

/// Where a rank's capture begins, on aligned clocks.
struct Opening {
  std::int64_t start_ns = kAllTime.end_ns;
  std::int64_t first_call_end_ns = kAllTime.end_ns;     ///< Of a call that holds it for its peers.
  std::int64_t first_meeting_end_ns = kAllTime.end_ns;  ///< Of one whose peers are in the run.
};

std::vector<bool> capture_span_labels(const model::LabelTable& labels) {
  std::vector<bool> marks;
  for (const model::Label& label : labels) marks.push_back(label.category == "Trace");
  return marks;
}

Opening opening_of(const Survey& survey, std::uint32_t index, const std::vector<bool>& is_span) {
  const model::Events& events = survey.run.ranks[index].events;
  const RankCalls& rank = survey.result.ranks[index];
  Opening opening;
  for (std::size_t event = 0; event < events.size(); ++event) {
    if (is_span[events.label[event]]) continue;
    opening.start_ns = std::min(opening.start_ns, events.start_ns[event]);
  }
  if (opening.start_ns != kAllTime.end_ns) opening.start_ns += rank.offset_at(opening.start_ns);
  for (const Call& call : rank.calls) {
    if (has_peer(call.op)) continue;
    const std::int64_t end_ns = call.time.end_ns + rank.offset_at(call.time.end_ns);
    opening.first_call_end_ns = std::min(opening.first_call_end_ns, end_ns);
    if (call.wait_ns) opening.first_meeting_end_ns = std::min(opening.first_meeting_end_ns, end_ns);
  }
  return opening;
}

/// Lateness lasts until the ranks first meet. If both captures began at the same point of the
/// program, the last rank was behind by the time between their starts. If not, all that is sure
/// is the waiting that came before its own.
std::int64_t brought_in_ns(const Survey& survey, const Collective& collective,
                           const std::vector<Opening>& openings) {
  const Opening& late = openings[*collective.last_rank_index];
  if (late.first_meeting_end_ns <= collective.time.start_ns + collective.late_ns) return 0;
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
class PastimeFinder {
 public:
  PastimeFinder(const Survey& survey, std::uint32_t index, IntervalSet lateness)
      : labels_(survey.run.labels),
        rank_(survey.run.ranks[index]),
        work_(survey.views[index].work),
        compute_(survey.views[index].activity.compute),
        left_(std::move(lateness)),
        launches_ns_(rank_.tracks.size()) {
    for (const Call& call : survey.result.ranks[index].calls) {
      if (call.launch == kNoEvent) continue;
      launches_ns_[rank_.events.track[call.launch]].push_back(rank_.events.start_ns[call.launch]);
    }
    for (auto& starts : launches_ns_) std::sort(starts.begin(), starts.end());
  }

  std::vector<Pastime> find() && {
    const model::Events& events = rank_.events;
    const std::vector<bool> on_device = find_device_tracks(rank_, labels_, work_);
    std::map<std::pair<int, model::TrackId>, std::vector<model::EventId>> tracks;
    for (model::EventId event = 0; event < events.size(); ++event) {
      const model::TrackId track = events.track[event];
      if (left_.covered_ns(interval_of(events, event)) == 0) continue;
      if (work_.events[event] == Work::kNone && (on_device[track] || says_nothing(event))) continue;
      tracks[{on_device[track] ? 0 : launches_ns_[track].empty() ? 2 : 1, track}].push_back(event);
    }
    for (auto& entry : tracks) share_out(entry.second);

    std::vector<Pastime> pastimes;
    for (auto& entry : found_) pastimes.push_back(std::move(entry.second));
    if (left_.covered_ns() > 0)
      pastimes.push_back({.name = "nothing recorded", .total_ns = left_.covered_ns()});
    std::stable_sort(pastimes.begin(), pastimes.end(),
                     [](const Pastime& a, const Pastime& b) { return a.total_ns > b.total_ns; });
    pastimes.resize(std::min(pastimes.size(), kPastimesKept));
    return pastimes;
  }

 private:
  bool says_nothing(model::EventId event) const {
    const model::Events& events = rank_.events;
    const model::Label& label = labels_[events.label[event]];
    if (label.category == "Trace" || label.category == "weft_wait" ||
        label.name.starts_with("ProfilerStep")) {
      return true;
    }
    const std::vector<std::int64_t>& starts = launches_ns_[events.track[event]];
    const auto next = std::lower_bound(starts.begin(), starts.end(), events.start_ns[event]);
    return next != starts.end() && *next < events.end_ns(event);
  }

  /// On the host, a range such as a backward function is compute if operators fill most of it.
  Work work_of(model::EventId event) const {
    if (work_.basis != Basis::kHost || work_.events[event] != Work::kNone)
      return work_.events[event];
    const Interval time = interval_of(rank_.events, event);
    return compute_.covered_ns(time) > time.length_ns() / 2 ? Work::kCompute : Work::kNone;
  }

  void share_out(std::vector<model::EventId>& ids) {
    const model::Events& events = rank_.events;
    sort_outermost_first(events, ids);
    std::vector<Interval> taken;
    for (const model::EventId event : ids) {
      Interval own = interval_of(events, event);
      if (!taken.empty()) own = own.clipped_to({taken.back().end_ns, kAllTime.end_ns});
      const std::int64_t share_ns = left_.covered_ns(own);
      if (share_ns == 0) continue;
      taken.push_back(own);
      Pastime& pastime = found_[events.label[event]];
      if (pastime.example == kNoEvent)
        pastime = {labels_[events.label[event]].name, work_of(event), 0, event};
      if (events.duration_ns[event] > events.duration_ns[pastime.example]) pastime.example = event;
      pastime.total_ns += share_ns;
    }
    left_ = left_.subtract(IntervalSet(std::move(taken)));
  }

  const model::LabelTable& labels_;
  const model::Rank& rank_;
  const RankWork& work_;
  const IntervalSet& compute_;
  IntervalSet left_;
  std::vector<std::vector<std::int64_t>> launches_ns_;  // By track.
  std::map<model::LabelId, Pastime> found_;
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
      for (const model::EventId event : call.events) {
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
  late.instead = PastimeFinder(survey, late.rank_index, std::move(rest)).find();
  std::stable_sort(late.collectives.begin(), late.collectives.end(), [&](auto a, auto b) {
    return result.matched[a].late_ns > result.matched[b].late_ns;
  });
}

}  // namespace

void find_late_ranks(Survey& survey) {
  Collectives& result = survey.result;
  if (result.wait_ns == 0) return;
  const std::vector<bool> is_span = capture_span_labels(survey.run.labels);
  std::vector<Opening> openings;
  std::vector<LateRank>& late = result.late_ranks;
  for (std::uint32_t index = 0; index < result.ranks.size(); ++index) {
    openings.push_back(opening_of(survey, index, is_span));
    late.push_back({.rank_index = index});
  }
  for (std::uint32_t index = 0; index < result.matched.size(); ++index) {
    Collective& collective = result.matched[index];
    if (collective.late_ns == 0 || collective.is_point_to_point) continue;
    collective.brought_in_ns = brought_in_ns(survey, collective, openings);
    late[*collective.last_rank_index].collectives.push_back(index);
  }
  std::erase_if(late, [](const LateRank& one) { return one.collectives.empty(); });
  for_each_index(late.size(), [&](std::size_t index) { weigh_late_rank(survey, late[index]); });
  std::erase_if(late, [](const LateRank& one) { return one.late_ns == 0; });
  std::stable_sort(late.begin(), late.end(),
                   [](const LateRank& a, const LateRank& b) { return a.late_ns > b.late_ns; });
}

}  // namespace weft::analysis
