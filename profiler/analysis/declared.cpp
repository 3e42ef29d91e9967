#include "profiler/analysis/declared.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "profiler/analysis/collectives/fields.h"
#include "profiler/analysis/families.h"
#include "profiler/analysis/launches.h"
#include "profiler/analysis/search_near.h"

namespace weft::analysis {
namespace {

using model::EventId;

/// PyTorch's own kernels flatten and check a collective's tensors, and get its args too.
bool could_communicate(const model::Label& label, const LabelVerdicts& verdicts) {
  if (!verdicts.device || verdicts.device->by_user) return false;
  if (verdicts.device->work == Work::kLocalCopy) return label.name.starts_with("Memcpy DtoD");
  return verdicts.device->work != Work::kCommunication &&
         label.name.find("at::native") == std::string::npos &&
         label.name.find("checkForNaN") == std::string::npos;
}

bool is_among_several(const Fields& args) { return args.count("Group size").value_or(2) > 1; }

bool declares_collective(std::string_view args) {
  if (args.find(R"("hlo_op")") != args.npos) return is_xla_collective(Fields(args).text("hlo_op"));
  return args.find(R"("Collective name")") != args.npos && is_among_several(Fields(args));
}

/// Unpacking args is slow, so a name whose first events declare nothing is not asked again. The
/// very first may lack args, if they were launched before the capture. XLA uses one kernel for many
/// ops.
void mark_by_args(const model::Run& run, const model::Events& events,
                  const std::vector<std::uint8_t>& is_candidate, RankWork& work) {
  constexpr std::int64_t kEventsAsked = 32;
  model::ArgsReader args(events.args);
  std::vector<std::int64_t> asks_left(is_candidate.size(),
                                      run.kind == "jax" ? INT64_MAX : kEventsAsked);
  for (EventId event = 0; event < events.size(); ++event) {
    const model::LabelId label = events.label[event];
    if (is_candidate[label] == 0 || work.events[event] == Work::kLocalCopy ||
        asks_left[label]-- <= 0)
      continue;
    if (!declares_collective(args.at(event))) continue;
    work.events[event] = Work::kCommunication;
    asks_left[label] = INT64_MAX;
  }
}

/// The outermost ranges of collective calls on each thread, in time order.
std::vector<std::vector<EventId>> call_ranges(const model::LabelTable& labels,
                                              const model::Rank& rank) {
  std::vector<std::uint8_t> is_call;
  for (const model::Label& label : labels) {
    is_call.push_back(model::is_slice(label.phase) && label.category != "gpu_user_annotation" &&
                      (is_device_backend_range(label.name) || label.name == "record_param_comms"));
  }
  const model::Events& events = rank.events;
  std::vector<std::vector<EventId>> threads(rank.tracks.size());
  for (EventId event = 0; event < events.size(); ++event) {
    if (is_call[events.label[event]] != 0) threads[events.track[event]].push_back(event);
  }
  for (std::vector<EventId>& ranges : threads) {
    sort_outermost_first(events, ranges);
    std::int64_t end_ns = kAllTime.start_ns;
    std::erase_if(ranges, [&](EventId range) {
      return events.end_ns(range) <= std::exchange(end_ns, std::max(end_ns, events.end_ns(range)));
    });
  }
  return threads;
}

/// A call that launches no known kernel communicates by what it does launch, such as the copies of
/// a copy-engine collective.
void mark_by_range(const model::LabelTable& labels, const model::Rank& rank,
                   const std::vector<std::uint8_t>& is_candidate, RankWork& work) {
  const model::Events& events = rank.events;
  const auto threads = call_ranges(labels, rank);
  if (std::ranges::all_of(threads, &std::vector<EventId>::empty)) return;
  std::unordered_map<std::int64_t, std::pair<EventId, EventId>> launched;  // Launch and range.
  std::vector<std::size_t> places(threads.size());
  for (EventId event = 0; event < events.size(); ++event) {
    const std::vector<EventId>& ranges = threads[events.track[event]];
    if (ranges.empty() || events.link[event] == model::kNoLink) continue;
    std::size_t& next = places[events.track[event]];
    next = partition_point_near(ranges, next, [&](EventId range) {
      return events.start_ns[range] <= events.start_ns[event];
    });
    if (next == 0 || events.end_ns(event) > events.end_ns(ranges[next - 1])) continue;
    if (model::is_slice(labels[events.label[event]].phase)) {
      launched[events.link[event]] = {event, ranges[next - 1]};
    }
  }
  std::unordered_set<EventId> explained;
  std::vector<EventId> candidates;
  for (EventId event = 0; event < events.size(); ++event) {
    if (work.events[event] == Work::kNone) continue;
    const auto call = launched.find(events.link[event]);
    if (call == launched.end()) continue;
    if (work.events[event] == Work::kCommunication) explained.insert(call->second.second);
    if (is_candidate[events.label[event]] != 0) candidates.push_back(event);
  }
  const auto call_of = [&](EventId event) { return launched.at(events.link[event]); };
  std::erase_if(candidates,
                [&](EventId event) { return explained.contains(call_of(event).second); });
  if (candidates.empty()) return;
  // Processes that share a rank can use the same correlation ids.
  const std::vector<EventId> launches = find_launches(rank, labels, work);
  model::ArgsReader args(events.args);
  for (const EventId event : candidates) {
    const auto [launch, range] = call_of(event);
    if (launches[event] == launch && is_among_several(Fields(args.at(range)))) {
      work.events[event] = Work::kCommunication;
    }
  }
}

}  // namespace

void mark_declared_communication(const model::Run& run, const model::Rank& rank,
                                 const std::vector<LabelVerdicts>& verdicts, RankWork& work) {
  std::vector<std::uint8_t> is_candidate;
  for (const model::Label& label : run.labels) {
    is_candidate.push_back(could_communicate(label, verdicts[is_candidate.size()]));
  }
  mark_by_args(run, rank.events, is_candidate, work);
  mark_by_range(run.labels, rank, is_candidate, work);
}

}  // namespace weft::analysis
