#include "storage/model/nccl_launches.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <tuple>

namespace weft::model {
namespace {

enum class NcclRange : std::uint8_t { kNone, kCall, kGroupStart, kGroupEnd };

NcclRange nccl_range_of(const Label& label) {
  constexpr auto kCalls = std::to_array<std::string_view>(
      {"ncclAllReduce", "ncclAllGather", "ncclReduceScatter", "ncclBroadcast", "ncclReduce",
       "ncclSend", "ncclRecv", "ncclAlltoAll", "ncclGather", "ncclScatter"});
  if (!is_slice(label.phase)) return NcclRange::kNone;
  if (label.name == "ncclGroupStart") return NcclRange::kGroupStart;
  if (label.name == "ncclGroupEnd") return NcclRange::kGroupEnd;
  return std::ranges::count(kCalls, label.name) > 0 ? NcclRange::kCall : NcclRange::kNone;
}

/// Empty before NCCL 2.25.
std::string communicator_in(std::string_view args) {
  constexpr std::string_view kKey = R"("communicator":")";
  const std::size_t at = args.find(kKey);
  if (at == std::string_view::npos) return {};
  args.remove_prefix(at + kKey.size());
  return std::string(args.substr(0, args.find('"')));
}

/// The calls of one process that have launched nothing yet, oldest first.
class UnlaunchedCalls {
 public:
  /// A communicator takes no call until it has launched its last, so that one had no kernel.
  void add(const std::string& communicator, EventId range) {
    std::erase_if(calls_, [&](const auto& call) { return call.first == communicator; });
    calls_.emplace_back(communicator, range);
  }

  void remove(EventId range) {
    std::erase_if(calls_, [&](const auto& call) { return call.second == range; });
  }

  /// With none waiting, the last call has several kernels.
  std::optional<EventId> take() {
    if (!calls_.empty()) remove(*(last_ = calls_.front().second));
    return last_;
  }

 private:
  std::vector<std::pair<std::string, EventId>> calls_;
  std::optional<EventId> last_;
};

struct NcclThread {
  int group_depth = 0;
  std::optional<std::string> communicator;  ///< Of a call that is not yet launched or waiting.
  std::optional<EventId> last_range;
};

}  // namespace

std::unordered_map<EventId, EventId> find_nccl_callers(const std::vector<Track>& tracks,
                                                       const Events& events,
                                                       const LabelTable& labels,
                                                       std::vector<EventId> launches) {
  std::vector<NcclRange> kinds;
  for (const Label& label : labels) kinds.push_back(nccl_range_of(label));
  if (std::ranges::count(kinds, NcclRange::kNone) == std::ssize(kinds)) return {};

  std::vector<EventId> order = std::move(launches);
  std::vector<bool> has_ranges(tracks.size());
  for (EventId event = 0; event < events.size(); ++event) {
    if (kinds[events.label[event]] != NcclRange::kNone) order.push_back(event);
    if (events.link[event] == kNoLink) has_ranges[events.track[event]] = true;
  }
  std::ranges::sort(order, {}, [&](EventId id) { return std::pair(events.start_ns[id], id); });
  order.erase(std::unique(order.begin(), order.end()), order.end());

  std::unordered_map<EventId, EventId> callers;
  std::map<std::string_view, UnlaunchedCalls> processes;
  std::map<TrackId, NcclThread> threads;
  ArgsReader args(events.args);
  for (const EventId event : order) {
    const TrackId track = events.track[event];
    UnlaunchedCalls& waiting = processes[tracks[track].process_id];
    NcclThread& thread = threads[track];
    const NcclRange kind = kinds[events.label[event]];
    if (kind == NcclRange::kNone) {
      if (thread.last_range) waiting.remove(*thread.last_range);
      if (has_ranges[track]) continue;
      if (const auto caller = waiting.take()) callers.emplace(event, *caller);
      continue;
    }
    if (kind == NcclRange::kGroupStart) ++thread.group_depth;
    if (kind == NcclRange::kGroupEnd && thread.group_depth > 0) --thread.group_depth;
    if (kind == NcclRange::kCall) thread.communicator = communicator_in(args.at(event));
    if (thread.group_depth > 0 || !thread.communicator) continue;
    waiting.add(*thread.communicator, event);
    thread = {.last_range = event};
  }
  return callers;
}

}  // namespace weft::model
