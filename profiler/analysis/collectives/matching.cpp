#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "profiler/analysis/collectives/pairing.h"
#include "profiler/analysis/collectives/survey.h"
#include "storage/model/ops.h"

namespace weft::analysis {
namespace {

/// Bounds the work on a stream whose group is unknown.
constexpr std::size_t kCohortsTried = 32;
/// Fewer calls than this can end together by chance, given a free choice of the clock's offset.
constexpr std::size_t kCallsForOtherClock = 8;
/// A custom all-reduce ends in a barrier, which all members leave within this time.
constexpr std::int64_t kBarrierExitNs = 5'000;

/// One rank's calls in one group, or on one stream, or to or from one peer.
struct Lane {
  std::uint32_t rank_index = 0;
  std::vector<std::uint32_t> calls;
  std::vector<Beat> beats;
  std::vector<std::int64_t> places;  ///< Calls of a cohort that have the same are one collective.
};

/// Lanes that take part in the same calls. The first is the reference.
using Cohort = std::vector<Lane>;

bool is_sending(const Call& call) { return call.op == Op::kSend || call.op == Op::kSignal; }

bool is_batch(const Call& call) { return traits(call.op).is_message && call.op != Op::kPeerCopy; }

Beat beat_of(const Call& call, const CallHints& hints) {
  Beat beat{.time = call.time, .synchronises = traits(call.op).synchronises};
  if (hints.is_vague) return beat;
  // NCCL's barrier is an all-reduce kernel.
  const Op family = call.op == Op::kBarrier && !hints.is_gloo ? Op::kAllReduce : op_family(call.op);
  if (!traits(family).is_message) beat.op = 1 + static_cast<std::size_t>(family);
  if (!traits(call.op).sizes_differ) {
    const auto elements =
        call.op == Op::kRecv ? std::max(call.in_elems, call.out_elems) : call.in_elems;
    beat.size = elements.value_or(call.bytes.value_or(hints.bytes_per_rank.value_or(-1)));
  }
  return beat;
}

void add_collective(Survey& survey, std::vector<CallRef> calls) {
  std::sort(calls.begin(), calls.end(), [](CallRef a, CallRef b) {
    return std::tie(a.rank_index, a.call) < std::tie(b.rank_index, b.call);
  });
  for (const CallRef ref : calls) survey.call(ref).collective = survey.result.matched.size();
  survey.result.matched.push_back({.calls = std::move(calls)});
}

class OrderMatcher {
 public:
  explicit OrderMatcher(Survey& survey) : survey_(survey) {}

  void match() {
    for (std::uint32_t index = 0; index < survey_.hints.size(); ++index) sort_into_lanes(index);
    for (auto& entry : groups_) match_known(entry.second);
    for (auto& entry : channels_) match_known(entry.second);
    for (auto& entry : exchanges_) match_exchanges(entry.second);
    for (auto& entry : streams_) match_streams(entry.second);
  }

 private:
  /// The job, the group, the sender's and the receiver's place in it, and whether it carries
  /// signals.
  using Channel = std::tuple<int, std::uint32_t, int, int, bool>;

  std::optional<int> position_of(CallRef ref) {
    if (const auto stated = survey_.hint(ref).position) return stated;
    const int number = survey_.rank_number(ref.rank_index);
    const std::uint32_t group = survey_.call(ref).group;
    if (group == kNoIndex)
      return number - model::first_rank_of_job(survey_.run.ranks[ref.rank_index]);
    const std::vector<int>& ranks = survey_.result.groups[group].ranks;
    const auto found = std::find(ranks.begin(), ranks.end(), number);
    if (found == ranks.end()) return std::nullopt;
    return static_cast<int>(found - ranks.begin());
  }

  bool has_subgroups(std::uint32_t index) const {
    return std::ranges::any_of(survey_.listed_groups[index], [&](std::uint32_t id) {
      const std::optional<int> size = survey_.result.groups[id].size;
      return size > 1 && size < survey_.job_size(index);
    });
  }

  void sort_into_lanes(std::uint32_t index) {
    const std::vector<Call>& calls = survey_.result.ranks[index].calls;
    const std::vector<CallHints>& hints = survey_.hints[index];
    std::map<std::pair<std::uint32_t, std::optional<int>>, Lane> by_group;
    std::map<std::pair<Channel, bool>, Lane> by_channel;
    std::map<std::pair<std::int64_t, std::size_t>, Lane> by_stream;
    const bool mixes_groups = has_subgroups(index);
    std::map<std::uint32_t, Lane> by_exchange;
    // All-to-alls and pipeline messages run as the same kernel. The company that it keeps tells.
    std::set<model::TrackId> collective_streams;
    for (std::uint32_t at = 0; at < calls.size(); ++at) {
      if (!traits(calls[at].op).is_message) collective_streams.insert(hints[at].track);
    }
    for (std::uint32_t at = 0; at < calls.size(); ++at) {
      const Call& call = calls[at];
      if (traits(call.op).is_message &&
          !(hints[at].is_vague && collective_streams.contains(hints[at].track))) {
        const auto own =
            call.peer && traits(call.op).has_peer ? position_of({index, at}) : std::nullopt;
        if (call.op == Op::kSendRecv && call.sequence && call.group != kNoIndex) {
          by_exchange[call.group].calls.push_back(at);
        }
        if (!own) continue;
        const bool sends = is_sending(call);
        const Channel channel{survey_.job(index), call.group, sends ? *own : *call.peer,
                              sends ? *call.peer : *own,
                              call.op == Op::kSignal || call.op == Op::kWaitSignal};
        by_channel[{channel, sends}].calls.push_back(at);
      } else if (call.group != kNoIndex) {
        by_group[{call.group, call.sequence ? hints[at].position : std::nullopt}].calls.push_back(
            at);
      } else if (!hints[at].is_gloo) {
        // A fused op uses several streams.
        const bool is_fused = traits(call.op).is_fused;
        // In a CUDA graph several groups share a stream, and each has its own ops.
        const std::size_t op = mixes_groups ? beat_of(call, hints[at]).op : 0;
        by_stream[{is_fused ? -1 : std::int64_t{hints[at].track}, op}].calls.push_back(at);
      }
    }
    for (auto& [key, lane] : by_group) groups_[key.first].push_back(filled(index, std::move(lane)));
    for (auto& [key, lane] : by_channel)
      channels_[key.first].push_back(filled(index, std::move(lane)));
    for (auto& [key, lane] : by_exchange) exchanges_[key].push_back(filled(index, std::move(lane)));
    for (auto& entry : by_stream)
      streams_[survey_.job(index)].push_back(filled(index, std::move(entry.second)));
  }

  Lane filled(std::uint32_t index, Lane lane) {
    const std::vector<CallHints>& hints = survey_.hints[index];
    lane.rank_index = index;
    std::stable_sort(lane.calls.begin(), lane.calls.end(),
                     [&](auto a, auto b) { return hints[a].issued_ns < hints[b].issued_ns; });
    for (const std::uint32_t call : lane.calls) {
      lane.places.push_back(std::ssize(lane.beats));
      lane.beats.push_back(beat_of(survey_.call({index, call}), hints[call]));
    }
    return lane;
  }

  Pairing pair_lanes(const Lane& reference, const Lane& lane, bool is_one_group) const {
    const bool is_one_clock =
        survey_.clocks[reference.rank_index] == survey_.clocks[lane.rank_index];
    Pairing pairing = pair_calls(reference.beats, lane.beats, {is_one_clock, is_one_group});
    if (!is_one_clock || 2 * pairing.agreeing > pairing.possible) return pairing;
    // Hosts can share a name. It takes nearly all calls, ending together, to show that.
    Pairing moved = pair_calls(reference.beats, lane.beats, {});
    const std::size_t most = std::max(reference.beats.size(), lane.beats.size());
    // Groups of one job can repeat each other's timing, but they run during the same capture.
    const bool is_disjoint = lane.beats[0].time.start_ns > reference.beats.back().time.end_ns ||
                             reference.beats[0].time.start_ns > lane.beats.back().time.end_ns;
    const bool is_proof = (is_one_group || is_disjoint) && moved.agreeing >= kCallsForOtherClock &&
                          10 * moved.agreeing >= 9 * most;
    return is_proof ? moved : pairing;
  }

  void adopt(Lane& lane, Pairing pairing) {
    if (pairing.is_by_time) {
      survey_.note("matched_by_time",
                   "the ranks' calls differ in number or order, as when events are lost, so some "
                   "were matched by when they ended",
                   static_cast<std::int64_t>(pairing.agreeing));
    }
    lane.places = std::move(pairing.places);
  }

  bool is_numbered(const Lane& lane) {
    return std::all_of(lane.calls.begin(), lane.calls.end(), [&](std::uint32_t at) {
      const Call& call = survey_.call({lane.rank_index, at});
      return call.sequence && !traits(call.op).is_message;
    });
  }

  void place_by_sequence(Cohort& cohort) {
    for (Lane& lane : cohort) {
      for (std::size_t at = 0; at < lane.calls.size(); ++at) {
        lane.places[at] = *survey_.call({lane.rank_index, lane.calls[at]}).sequence;
      }
    }
  }

  /// weft numbers messages on each rank alone. If all ranks' numbers agree, as in a ring, they
  /// exchange in step.
  void match_exchanges(Cohort& cohort) {
    place_by_sequence(cohort);
    const auto in_step = [&](const Lane& lane) { return lane.places == cohort[0].places; };
    if (std::all_of(cohort.begin(), cohort.end(), in_step)) collect(cohort);
  }

  void match_known(Cohort& cohort) {
    if (std::all_of(cohort.begin(), cohort.end(),
                    [&](const Lane& one) { return is_numbered(one); })) {
      place_by_sequence(cohort);
    } else {
      std::iter_swap(cohort.begin(),
                     std::max_element(cohort.begin(), cohort.end(), [](auto& a, auto& b) {
                       return a.calls.size() < b.calls.size();
                     }));
      for (std::size_t at = 1; at < cohort.size(); ++at) {
        adopt(cohort[at], pair_lanes(cohort[0], cohort[at], true));
      }
    }
    collect(cohort);
  }

  /// Moves the lane to the cohort that bears out most of its pairs, if that is `share` of them.
  bool join(Lane& lane, std::vector<Cohort>& cohorts, double share) {
    Cohort* home = nullptr;
    Pairing best;
    std::size_t tried = 0;
    for (auto cohort = cohorts.rbegin(); cohort != cohorts.rend() && tried < kCohortsTried;
         ++cohort) {
      // Lanes come by rank, so one of this rank would be the last, or else the reference.
      if (cohort->empty() || cohort->back().rank_index == lane.rank_index ||
          cohort->front().rank_index == lane.rank_index) {
        continue;
      }
      ++tried;
      Pairing pairing = pair_lanes(cohort->front(), lane, false);
      if (pairing.agreeing <= best.agreeing ||
          static_cast<double>(pairing.agreeing) < share * static_cast<double>(pairing.possible)) {
        continue;
      }
      best = std::move(pairing);
      home = &*cohort;
      if (best.agreeing == lane.calls.size()) break;
    }
    if (home == nullptr) return false;
    adopt(lane, std::move(best));
    home->push_back(std::move(lane));
    return true;
  }

  /// Streams whose calls keep ending together serve one group.
  void match_streams(std::vector<Lane>& lanes) {
    std::vector<Cohort> sure;
    for (Lane& lane : lanes) {
      if (!join(lane, sure, 0.8)) sure.push_back({std::move(lane)});
    }
    // Weaker evidence may place a lane that is left over, but merges no groups.
    std::vector<Cohort> cohorts;
    for (Cohort& cohort : sure) {
      if (cohort.size() > 1) cohorts.push_back(std::exchange(cohort, {}));
    }
    for (Cohort& cohort : sure) {
      if (!cohort.empty() && !join(cohort[0], cohorts, 0.3)) cohorts.push_back(std::move(cohort));
    }
    for (Cohort& cohort : cohorts) {
      for (const Cohort& part : split_by_listed_groups(std::move(cohort))) {
        if (part.size() > 1) name_group(part);
        collect(part);
      }
    }
  }

  /// Whether most calls of two lanes of a cohort leave a barrier together.
  bool leave_together(const Lane& a, const Lane& b) const {
    if (survey_.clocks[a.rank_index] != survey_.clocks[b.rank_index]) return false;
    std::map<std::int64_t, std::int64_t> ends;
    for (std::size_t at = 0; at < a.calls.size(); ++at)
      ends[a.places[at]] = a.beats[at].time.end_ns;
    std::int64_t votes = 0;
    for (std::size_t at = 0; at < b.calls.size(); ++at) {
      const auto end = ends.find(b.places[at]);
      if (b.places[at] == kUnpaired || end == ends.end()) continue;
      votes += std::abs(end->second - b.beats[at].time.end_ns) <= kBarrierExitNs ? 1 : -1;
    }
    return votes > 0;
  }

  /// Groups that run in step end nearly together. But the members of one leave a custom all-reduce
  /// closer still, and are a group that the trace lists.
  std::vector<Cohort> split_by_listed_groups(Cohort cohort) const {
    const Lane& first = cohort[0];
    const Call& call = survey_.result.call({first.rank_index, first.calls[0]});
    const Role& role = survey_.views[first.rank_index].role_of(call.events[0]);
    std::vector<Cohort> parts;
    if (call.op == Op::kAllReduce && !role.is(Tag::kCclKernel) && has_subgroups(first.rank_index)) {
      for (const Lane& lane : cohort) {
        const auto home = std::ranges::find_if(
            parts, [&](const Cohort& part) { return leave_together(part[0], lane); });
        (home == parts.end() ? parts.emplace_back() : *home).push_back(lane);
      }
    }
    const auto is_listed = [&](const Cohort& part) {
      std::vector<int> members;
      for (const Lane& lane : part) members.push_back(survey_.rank_number(lane.rank_index));
      return part.size() > 1 &&
             std::ranges::any_of(survey_.listed_groups[part[0].rank_index], [&](auto id) {
               return std::ranges::is_permutation(survey_.result.groups[id].ranks, members);
             });
    };
    if (parts.empty() || !std::ranges::all_of(parts, is_listed)) parts = {std::move(cohort)};
    return parts;
  }

  void name_group(const Cohort& cohort) {
    std::set<int> members;
    std::vector<std::pair<std::uint32_t, model::TrackId>> streams;
    for (const Lane& lane : cohort) {
      members.insert(survey_.rank_number(lane.rank_index));
      streams.emplace_back(lane.rank_index, survey_.hint({lane.rank_index, lane.calls[0]}).track);
    }
    std::ranges::sort(streams);
    std::vector<ProcessGroup>& groups = survey_.result.groups;
    const auto [known, is_new] = inferred_.try_emplace(streams, groups.size());
    ProcessGroup group{.name = fmt::format("inferred {}", inferred_.size()), .is_inferred = true};
    group.size = survey_.hint({cohort[0].rank_index, cohort[0].calls[0]}).group_size;
    if (group.size ? group.size == std::ssize(members) : survey_.has_all_ranks()) {
      group.ranks.assign(members.begin(), members.end());
      group.size = static_cast<int>(members.size());
    }
    for (const Lane& lane : cohort) {
      for (const std::uint32_t call : lane.calls)
        survey_.call({lane.rank_index, call}).group = known->second;
      survey_.note("groups_from_streams",
                   "the trace names no process group: streams whose calls end together were taken "
                   "as one",
                   std::ssize(lane.calls));
    }
    if (is_new) groups.push_back(std::move(group));
  }

  void collect(const Cohort& cohort) {
    struct Meeting {
      std::vector<CallRef> calls;
      const Beat* first = nullptr;
      const Lane* latest = nullptr;
    };
    std::map<std::int64_t, Meeting> meetings;
    for (const Lane& lane : cohort) {
      for (std::size_t at = 0; at < lane.calls.size(); ++at) {
        if (lane.places[at] == kUnpaired) continue;
        Meeting& meeting = meetings[lane.places[at]];
        if (meeting.first == nullptr) meeting.first = &lane.beats[at];
        if (meeting.latest == &lane || !meeting.first->fits(lane.beats[at])) continue;
        meeting.latest = &lane;
        meeting.calls.push_back({lane.rank_index, lane.calls[at]});
      }
    }
    for (auto& entry : meetings) {
      if (entry.second.calls.size() > 1) add_collective(survey_, std::move(entry.second.calls));
    }
  }

  Survey& survey_;
  std::map<std::uint32_t, Cohort> groups_;
  std::map<Channel, Cohort> channels_;
  std::map<std::uint32_t, Cohort> exchanges_;
  std::map<int, std::vector<Lane>> streams_;  // By job.
  std::map<std::vector<std::pair<std::uint32_t, model::TrackId>>, std::uint32_t> inferred_;
};

/// `batches` are of one group. Those that end together, on different ranks, are one exchange.
void match_batches(Survey& survey, std::vector<CallRef> batches) {
  std::stable_sort(batches.begin(), batches.end(), [&](CallRef a, CallRef b) {
    return survey.aligned_time(a).end_ns < survey.aligned_time(b).end_ns;
  });
  const auto error_ns = [&](CallRef ref) {
    return survey.result.ranks[ref.rank_index].clock_error_ns.value_or(0);
  };
  for (auto first = batches.begin(); first != batches.end();) {
    const Interval time = survey.aligned_time(*first);
    std::set<std::uint32_t> ranks = {first->rank_index};
    const auto last = std::find_if(first + 1, batches.end(), [&](CallRef ref) {
      const std::int64_t slack_ns = error_ns(*first) + error_ns(ref);
      return survey.aligned_time(ref).start_ns > time.end_ns + slack_ns ||
             !end_together(time, survey.aligned_time(ref), slack_ns) ||
             !ranks.insert(ref.rank_index).second;
    });
    if (last - first > 1) {
      add_collective(survey, {first, last});
      survey.note("messages_by_time",
                  "some messages name no peer, so those that end together were taken as one "
                  "exchange",
                  last - first);
    }
    first = last;
  }
}

}  // namespace

void match_in_order(Survey& survey) { OrderMatcher(survey).match(); }

void match_by_time(Survey& survey) {
  const auto for_each_unmatched = [&](auto visit) {
    for (std::uint32_t index = 0; index < survey.hints.size(); ++index) {
      for (std::uint32_t call = 0; call < survey.hints[index].size(); ++call) {
        if (survey.call({index, call}).collective == kNoIndex) visit(CallRef{index, call});
      }
    }
  };
  std::map<std::pair<int, std::uint32_t>, std::vector<CallRef>> batches;
  for_each_unmatched([&](CallRef ref) {
    if (is_batch(survey.call(ref)))
      batches[{survey.job(ref.rank_index), survey.call(ref).group}].push_back(ref);
  });
  for (auto& entry : batches) match_batches(survey, std::move(entry.second));
  for_each_unmatched([&](CallRef ref) { add_collective(survey, {ref}); });
}

}  // namespace weft::analysis
