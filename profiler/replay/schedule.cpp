#include "profiler/replay/schedule.h"

#include <algorithm>

namespace weft::replay {
namespace {

bool works_in_place(Op op) { return traits(op).in_place && !traits(op).is_message; }

std::size_t padded_bytes(std::int64_t elements, DType dtype) {
  constexpr std::size_t kAlignment = 256;  // As cudaMalloc's.
  return (elements * size_of(dtype) + kAlignment - 1) / kAlignment * kAlignment;
}

class ScheduleBuilder {
 public:
  ScheduleBuilder(std::span<const Signature> signatures, std::span<const PlannedCall> calls,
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
    const PlannedCall& call = calls_[first];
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
    const Action action{blocks ? Action::Kind::kCall : Action::Kind::kQueue,
                        queue,
                        first,
                        end - first,
                        find_room(bytes),
                        bytes};
    schedule_.actions.push_back(action);
    if (!blocks) in_flight_.push_back(action);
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
    }
    std::erase_if(in_flight_, is_over);
  }

  // The first hole that is large enough.
  std::size_t find_room(std::size_t bytes) {
    std::vector<Action> taken = in_flight_;
    std::ranges::sort(taken, {},
                      [](const Action& one) { return std::pair(one.offset, one.bytes); });
    std::size_t offset = 0;
    for (const Action& other : taken) {
      if (offset + bytes <= other.offset) break;
      offset = std::max(offset, other.offset + other.bytes);
    }
    schedule_.arena_bytes = std::max(schedule_.arena_bytes, offset + bytes);
    return offset;
  }

  std::span<const Signature> signatures_;
  std::span<const PlannedCall> calls_;
  ScheduleOptions options_;
  Schedule schedule_;
  std::vector<Action> in_flight_;  // Oldest first.
};

}  // namespace

std::size_t room_for(const Signature& signature) {
  return padded_bytes(signature.in_elems, signature.dtype) +
         (works_in_place(signature.op) ? 0 : padded_bytes(signature.out_elems, signature.dtype));
}

job::Operands operands_at(const job::Region& arena, std::size_t offset,
                          const Signature& signature) {
  const job::Collective& collective = job::find_collective(op_name(signature.op));
  // As in the job, equal splits are not spelled out.
  const auto parts_of = [&](const std::vector<std::int64_t>& parts) {
    const bool are_equal = std::ranges::adjacent_find(parts, std::not_equal_to()) == parts.end();
    return std::vector<std::size_t>(
        are_equal && !collective.takes_lists ? parts.end() : parts.begin(), parts.end());
  };
  const Buffer in = arena.view(signature.dtype, signature.in_elems, offset);
  offset += padded_bytes(signature.in_elems, signature.dtype);
  job::Operands operands{.collective = &collective,
                         .in = in,
                         .out = works_in_place(signature.op)
                                    ? in
                                    : arena.view(signature.dtype, signature.out_elems, offset),
                         .reduce_op = signature.reduce_op,
                         .peer = signature.peer,
                         .in_parts = parts_of(signature.in_parts),
                         .out_parts = parts_of(signature.out_parts)};
  operands.cut_lists();
  return operands;
}

Schedule make_schedule(std::span<const Signature> signatures, std::span<const PlannedCall> calls,
                       const ScheduleOptions& options) {
  return ScheduleBuilder(signatures, calls, options).build();
}

}  // namespace weft::replay
