#include "profiler/replay/player.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <thread>
#include <tuple>

#include "profiler/job/backends.h"
#include "weft/annotations.h"
#include "weft/point_to_point.h"

namespace weft::replay {
namespace {

// Members count a group's collectives alike, and both ends count the messages between them alike.
std::vector<std::uint64_t> seeds_of_calls(const RankPlan& plan, std::uint64_t seed) {
  constexpr std::uint64_t kGroupStride = 1009;  // So that groups start far apart.
  std::map<std::tuple<std::uint32_t, Op, int>, std::uint64_t> counts;
  std::vector<std::uint64_t> seeds;
  seeds.reserve(plan.calls.size());
  for (const PlannedCall& call : plan.calls) {
    const Signature& signature = plan.signatures[call.signature];
    const auto series = traits(signature.op).is_message
                            ? std::tuple(signature.group, signature.op, signature.peer)
                            : std::tuple(signature.group, Op::kBarrier, -1);
    seeds.push_back(seed + kGroupStride * signature.group + counts[series]++);
  }
  return seeds;
}

// Several operands are the messages of one send_recv().
BoundCall bind_call(Communicator& comm, std::span<const job::Operands> operands) {
  if (operands.size() == 1)
    return [&comm, of = operands[0]] { of.collective->call(comm, of, nullptr); };
  std::vector<Send> sends;
  std::vector<Recv> recvs;
  for (const job::Operands& message : operands) {
    if (message.collective->flow == job::Flow::kSend) {
      sends.push_back({message.in, message.peer});
    } else {
      recvs.push_back({message.out, message.peer});
    }
  }
  return [&comm, sends, recvs] { send_recv(comm, sends, recvs); };
}

bool is_whole_job(const std::vector<int>& members, int ranks) {
  return std::ssize(members) == ranks && std::is_sorted(members.begin(), members.end());
}

void idle_until(std::chrono::steady_clock::time_point end) {
  constexpr std::chrono::microseconds kSpun{150};  // A sleep may overshoot by this much.
  const Annotation range("recorded gap", nvtx::Category::kCompute);
  std::this_thread::sleep_until(end - kSpun);
  while (std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

}  // namespace

// GPU kernels of two groups can block each other unless all ranks launch them in one order.
Player::Player(Communicator& world, const RankPlan& plan, bool gaps)
    : plan_(plan),
      schedule_(make_schedule(plan.signatures, plan.calls,
                              {.gaps = gaps, .one_queue = job::device_of(world) == Device::kCuda})),
      memory_(world, false),
      arena_(memory_.allocate(schedule_.arena_bytes)),
      timed_(plan.calls.size()),
      queues_(plan.groups.size()) {
  join_groups(world);
  bind_calls();
  for (const Action& action : schedule_.actions) {
    if (action.kind != Action::Kind::kQueue || queues_[action.queue].thread) continue;
    queues_[action.queue].thread.emplace(fmt::format("async {}", action.queue));
  }
}

void Player::join_groups(Communicator& world) {
  bool is_world_taken = false;
  for (const std::vector<int>& members : plan_.groups) {
    const auto place = std::find(members.begin(), members.end(), world.rank());
    std::optional<Communicator> comm = world;
    if (!is_world_taken && is_whole_job(members, world.size())) {
      is_world_taken = true;
    } else {
      comm =
          world.split(place == members.end() ? -1 : 0, static_cast<int>(place - members.begin()));
    }
    groups_.push_back(std::move(comm));
  }
}

Communicator& Player::group_of(const Action& action) {
  return *groups_[plan_.signatures[plan_.calls[action.first].signature].group];
}

std::vector<job::Operands> Player::operands_of(const Action& action) const {
  std::vector<job::Operands> operands;
  std::size_t offset = action.offset;
  for (const PlannedCall& call : std::span(plan_.calls).subspan(action.first, action.count)) {
    operands.push_back(operands_at(arena_, offset, plan_.signatures[call.signature]));
    offset += room_for(plan_.signatures[call.signature]);
  }
  return operands;
}

void Player::bind_calls() {
  for (const Action& action : schedule_.actions) {
    if (action.kind != Action::Kind::kCall && action.kind != Action::Kind::kQueue) continue;
    std::vector<std::uint32_t> signatures;
    for (const PlannedCall& call : std::span(plan_.calls).subspan(action.first, action.count)) {
      signatures.push_back(call.signature);
    }
    BoundCall& bound = bound_[{action.offset, signatures}];
    if (!bound) bound = bind_call(group_of(action), operands_of(action));
    timed_[action.first].call = &bound;
  }
}

// The system's clock takes a tenth as long as a small call, and the processor's counter far less.
// Each pass finds the length of a tick.
inline std::int64_t Player::read_tick() const { return static_cast<std::int64_t>(clock_.now()); }

inline std::int64_t Player::run(const Action& action, std::int64_t start_tick) {
  Timed& timed = timed_[action.first];
  (*timed.call)();
  const std::int64_t end_tick = read_tick();
  timed.ticks = end_tick - start_tick;
  return end_tick;
}

std::vector<std::int64_t> Player::times_ns() const {
  std::vector<std::int64_t> times;
  times.reserve(timed_.size());
  for (const Timed& timed : timed_) {
    const double ns = static_cast<double>(std::max<std::int64_t>(timed.ticks, 0)) * ns_per_tick_;
    times.push_back(timed.call != nullptr ? std::llround(ns) : times.back());
  }
  return times;
}

void Player::enqueue(const Action& action) {
  CallQueue& queue = queues_[action.queue];
  queue.thread->enqueue([this, &action] { run(action, read_tick()); });
  queue.in_flight.push_back(queue.thread->record());
}

void Player::wait(const Action& action) {
  std::deque<Event>& in_flight = queues_[action.queue].in_flight;
  in_flight.front().synchronize();
  in_flight.pop_front();
}

// Groups fail one by one, so peers in the others, and this rank's queues, would go on waiting.
template <typename Pass>
void Player::abort_on_failure(Pass pass) {
  try {
    pass();
  } catch (const std::exception& error) {
    for (std::optional<Communicator>& group : groups_) {
      if (group) group->abort(error.what());
    }
    throw;
  }
}

Mistakes Player::check(std::uint64_t seed) {
  const std::vector<std::uint64_t> seeds = seeds_of_calls(plan_, seed);
  Mistakes mistakes;
  abort_on_failure([&] {
    for (const Action& action : schedule_.actions) {
      if (action.kind == Action::Kind::kGap || action.kind == Action::Kind::kStep) continue;
      const std::vector<job::Operands> operands = operands_of(action);
      for (std::uint32_t i = 0; action.kind != Action::Kind::kWait && i < action.count; ++i) {
        operands[i].fill(memory_, group_of(action), seeds[action.first + i]);
      }
      if (action.kind == Action::Kind::kQueue) {
        enqueue(action);
        continue;
      }
      if (action.kind == Action::Kind::kCall) run(action, read_tick());
      if (action.kind == Action::Kind::kWait) wait(action);
      for (std::int64_t index = action.first; const job::Operands& one : operands) {
        const std::int64_t wrong = one.count_wrong(memory_, group_of(action), seeds[index]);
        const bool is_earliest = mistakes.elements == 0 || index < mistakes.first_call;
        if (wrong > 0 && is_earliest) mistakes.first_call = index;
        mistakes.elements += wrong;
        ++index;
      }
    }
  });
  // One type's patterns are another's denormals, which would slow the passes that follow.
  memory_.write(arena_.bytes, [](Buffer all) { std::memset(all.data, 0, all.bytes()); });
  return mistakes;
}

void Player::play() {
  const Clock::time_point start = Clock::now();
  const std::int64_t start_tick = read_tick();
  abort_on_failure([&] {
    std::optional<Annotation> step;
    std::int64_t now = start_tick;
    for (const Action& action : schedule_.actions) {
      if (action.kind == Action::Kind::kCall) {
        now = run(action, now);  // One look at the clock ends this call and starts the next.
        continue;
      }
      const PlannedCall& call = plan_.calls[action.first];
      if (action.kind == Action::Kind::kQueue) {
        enqueue(action);
      } else if (action.kind == Action::Kind::kWait) {
        wait(action);
      } else if (action.kind == Action::Kind::kGap) {
        idle_until(Clock::now() + std::chrono::nanoseconds(call.gap_ns));
      } else {
        step.reset();
        if (call.step >= 0) step.emplace(fmt::format("ProfilerStep#{}", call.step).c_str());
      }
      now = read_tick();
    }
  });
  const std::chrono::duration<double, std::nano> elapsed = Clock::now() - start;
  ns_per_tick_ =
      elapsed.count() / static_cast<double>(std::max<std::int64_t>(read_tick() - start_tick, 1));
}

}  // namespace weft::replay
