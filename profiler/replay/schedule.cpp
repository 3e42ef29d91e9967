#include "profiler/replay/schedule.h"

#include <algorithm>
#include <map>

#include "profiler/replay/operands.h"

namespace weft::replay {
namespace {

class ScheduleBuilder {
 public:
  ScheduleBuilder(std::span<const Signature> signatures, std::span<const Call> calls,
                  const ScheduleOptions& options)
      : signatures_(signatures), calls_(calls), options_(options) {}

  Schedule build() {
    schedule_.actions.reserve(calls_.size());
    for (std::uint32_t first = 0; first < calls_.size();) {
      std::uint32_t end = first + 1;
      while (calls_[end - 1].joins_next) ++end;
      add_batch(first, end);
      first = end;
    }
    while (!in_flight_.empty()) wait_through(0);
    return std::move(schedule_);
  }

 private:
  void add_batch(std::uint32_t first, std::uint32_t end) {
    const Call& call = calls_[first];
    std::size_t bytes = 0;
    for (std::uint32_t index = first; index < end; ++index) {
      bytes += room_for(signatures_[calls_[index].signature]);
      // A gap comes before the waits: it is the work that the calls in flight were to overlap.
      if (has_gap(index)) schedule_.actions.push_back({Action::Kind::kGap, 0, index});
    }
    const bool blocks = !call.is_async || (call.wait_before <= end && !has_gap(end));
    const std::uint32_t queue = options_.one_queue ? 0 : signatures_[call.signature].group;
    wait_for_all([&](const Action& flying) {
      return calls_[flying.first].wait_before < end || (blocks && flying.queue == queue);
    });
    if (!blocks && in_flight_.size() == kMostInFlight) wait_through(0);
    if (call.step != (first == 0 ? kNotRecorded : calls_[first - 1].step)) {
      schedule_.actions.push_back({Action::Kind::kStep, 0, first});
    }
    const Action action{blocks ? Action::Kind::kCall : Action::Kind::kQueue, queue, first,
                        end - first, find_room(bytes)};
    schedule_.actions.push_back(action);
    if (blocks) return;
    in_flight_.push_back(action);
    taken_[action.first] = {action.offset, action.offset + bytes};
  }

  bool has_gap(std::uint32_t index) const {
    return options_.gaps && index < calls_.size() && calls_[index].gap_ns > 0;
  }

  template <typename IsDue>
  void wait_for_all(IsDue is_due) {
    while (true) {
      const auto due = std::find_if(in_flight_.begin(), in_flight_.end(), is_due);
      if (due == in_flight_.end()) return;
      wait_through(due - in_flight_.begin());
    }
  }

  // A queue runs in order, so its earlier calls have then finished too.
  void wait_through(std::size_t place) {
    const Action last = in_flight_[place];
    const auto is_over = [&](const Action& flying) {
      return flying.queue == last.queue && flying.first <= last.first;
    };
    for (Action flying : in_flight_) {
      if (!is_over(flying)) continue;
      flying.kind = Action::Kind::kWait;
      schedule_.actions.push_back(flying);
      taken_.erase(flying.first);
    }
    std::erase_if(in_flight_, is_over);
  }

  // The first hole that is large enough.
  std::size_t find_room(std::size_t bytes) {
    std::vector<Extent> extents;
    extents.reserve(taken_.size());
    for (const auto& entry : taken_) extents.push_back(entry.second);
    std::sort(extents.begin(), extents.end());
    std::size_t offset = 0;
    for (const auto& [begin, end] : extents) {
      if (offset + bytes <= begin) break;
      offset = std::max(offset, end);
    }
    schedule_.arena_bytes = std::max(schedule_.arena_bytes, offset + bytes);
    return offset;
  }

  using Extent = std::pair<std::size_t, std::size_t>;

  std::span<const Signature> signatures_;
  std::span<const Call> calls_;
  ScheduleOptions options_;
  Schedule schedule_;
  std::vector<Action> in_flight_;          // Oldest first.
  std::map<std::uint32_t, Extent> taken_;  // By their first call.
};

}  // namespace

Schedule make_schedule(std::span<const Signature> signatures, std::span<const Call> calls,
                       const ScheduleOptions& options) {
  return ScheduleBuilder(signatures, calls, options).build();
}

}  // namespace weft::replay
