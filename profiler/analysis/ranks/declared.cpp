#include "profiler/analysis/ranks/declared.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "profiler/analysis/args.h"
#include "profiler/analysis/ranks/launches.h"
#include "profiler/analysis/roles/families.h"
#include "profiler/analysis/sorting.h"

namespace weft::analysis {
namespace {

/// PyTorch's own kernels flatten and check a collective's tensors, and get its args too.
bool could_communicate(const Role& role) {
  if (!role.device || role.device->by_user) return false;
  if (role.device->work == Work::kLocalCopy) return role.is(Tag::kDeviceCopy);
  return role.device->work != Work::kCommunication && !role.is(Tag::kTorchKernel);
}

bool is_among_several(const Fields& args) { return args.count("Group size").value_or(2) > 1; }

bool declares_collective(std::string_view args) {
  if (args.find(R"("hlo_op")") != args.npos) return is_xla_collective(Fields(args).text("hlo_op"));
  return args.find(R"("Collective name")") != args.npos && is_among_several(Fields(args));
}

/// Unpacking args is slow, so a name whose first events declare nothing is not asked again. The
/// very first may lack args, if they were launched before the capture. XLA uses one kernel for many
/// ops.
void mark_by_args(RankView& view) {
  constexpr std::int64_t kEventsAsked = 32;
  const std::int64_t asks = view.run.kind == "jax" ? INT64_MAX : kEventsAsked;
  std::vector<std::int64_t> asks_left;
  for (const Role& role : view.roles) {
    asks_left.push_back(could_communicate(role) && !role.is(Tag::kDeviceCopy) ? asks : 0);
  }
  model::ArgsReader args(view.events.args);
  for (EventId event = 0; event < view.work.size(); ++event) {
    std::int64_t& left = asks_left[view.events.label[event]];
    if (left == 0) continue;
    --left;
    if (!declares_collective(args.at(event))) continue;
    view.work[event] = Work::kCommunication;
    left = INT64_MAX;
  }
}

/// A fused op moves data with plain copies and joins the ranks with small kernels. Their names do
/// not make them communication; the range that launched them does.
void mark_fused_ops(RankView& view) {
  const auto is_range = [](const Role& role) {
    return role.is_slice && (role.is(Tag::kFusedRange) || role.is(Tag::kTransfer));
  };
  if (std::ranges::none_of(view.roles, is_range)) return;
  const std::vector<EventId> pieces = view.events_where([&](EventId event) {
    const Role& role = view.role_of(event);
    return role.device && !role.device->by_user &&
           (role.is(Tag::kPeerCopy) || role.is(Tag::kDeviceCopy) || role.is(Tag::kBarrier));
  });
  const std::vector<EventId> ranges = find_launching_ranges(view, pieces, is_range);
  std::vector<EventId> doubtful_copies;
  bool names_peer_copies = false;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (ranges[i] == kNoEvent) continue;
    const Role& role = view.role_of(pieces[i]);
    if (role.is(Tag::kDeviceCopy) && view.role_of(ranges[i]).is(Tag::kFusedRange)) {
      doubtful_copies.push_back(pieces[i]);
    } else {
      view.work[pieces[i]] = Work::kCommunication;
      names_peer_copies = names_peer_copies || role.is(Tag::kPeerCopy);
    }
  }
  // Where the driver names peer copies as such, the others are the op's local ones.
  if (names_peer_copies) return;
  for (const EventId event : doubtful_copies) view.work[event] = Work::kCommunication;
}

/// The outermost ranges of collective calls on each thread, in time order.
std::vector<std::vector<EventId>> call_ranges(const RankView& view) {
  auto threads = view.by_track(view.events_where([&](EventId event) {
    const Role& role = view.role_of(event);
    return (role.is(Tag::kBackendRange) || role.is(Tag::kParamComms)) && role.is_range();
  }));
  for (std::vector<EventId>& ranges : threads) {
    std::int64_t done_ns = kAllTime.start_ns;
    std::erase_if(ranges, [&](EventId range) {
      const std::int64_t end_ns = view.events.end_ns(range);
      return end_ns <= std::exchange(done_ns, std::max(done_ns, end_ns));
    });
  }
  return threads;
}

/// A call that launches no known kernel communicates by what it does launch, such as the copies of
/// a copy-engine collective.
void mark_by_range(RankView& view) {
  const model::Events& events = view.events;
  const auto threads = call_ranges(view);
  if (std::ranges::all_of(threads, &std::vector<EventId>::empty)) return;
  std::vector<std::size_t> places(threads.size());
  const auto range_around = [&](EventId launch) {
    const std::vector<EventId>& ranges = threads[events.track[launch]];
    std::size_t& next = places[events.track[launch]];
    next = partition_point_near(ranges, next, [&](EventId range) {
      return events.start_ns[range] <= events.start_ns[launch];
    });
    const bool holds = next > 0 && events.end_ns(launch) <= events.end_ns(ranges[next - 1]);
    return holds ? ranges[next - 1] : kNoEvent;
  };
  std::unordered_set<EventId> explained;
  std::vector<std::pair<EventId, EventId>> candidates;  // Each with its range.
  for (EventId event = 0; event < view.work.size(); ++event) {
    const EventId launch = view.work[event] == Work::kNone ? kNoEvent : view.launch_of(event);
    const EventId range = launch == kNoEvent ? kNoEvent : range_around(launch);
    if (range == kNoEvent) continue;
    if (view.work[event] == Work::kCommunication) explained.insert(range);
    if (could_communicate(view.role_of(event))) candidates.emplace_back(event, range);
  }
  model::ArgsReader args(events.args);
  for (const auto& [event, range] : candidates) {
    if (!explained.contains(range) && is_among_several(Fields(args.at(range)))) {
      view.work[event] = Work::kCommunication;
    }
  }
}

}  // namespace

void mark_declared_communication(RankView& view) {
  mark_by_args(view);
  mark_fused_ops(view);
  mark_by_range(view);
}

}  // namespace weft::analysis
