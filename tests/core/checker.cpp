// The steps are walked once, in any order that their waits allow, and vector clocks carry what is
// certain to have happened before each. One order stands for all, because the steps with which a
// rank meets others are required to be ordered: they then pair up alike under every timing.
//
// It assumes the worst of a back end. For deadlock, an agreement waits for all ranks and a send for
// its receive; for races, neither wait counts.

#include "tests/core/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <utility>

#include "tests/core/history.h"
#include "tests/core/step_text.h"

namespace weft::core {
namespace {

constexpr int kCheckedCalls = 2;

const char* malformation(const Step& step, int ranks, std::vector<bool>& recorded) {
  const auto is_below = [](int value, std::int64_t end) { return value >= 0 && value < end; };
  const Action action = step.action;
  const bool transfers =
      action == Action::kPull || action == Action::kPush || action == Action::kExchange;
  if (!is_below(step.stream, 2)) return "is on neither stream";
  if (std::min({step.from.first, step.from.count, step.to.first, step.to.count}) < 0) {
    return "has negative rows";
  }
  if (step.to.space == Space::kInput && step.to.count > 0) return "writes to the input";
  if ((transfers && !is_below(step.peer, ranks)) ||
      (action == Action::kExchange && !is_below(step.destination, ranks))) {
    return "names a rank that does not exist";
  }
  if (action == Action::kPush && step.to.space != Space::kShared) return "writes private memory";
  if (action == Action::kPull && step.from.space != Space::kShared) return "reads private memory";
  if ((transfers || action == Action::kCopy) && step.from.count != step.to.count) {
    return "reads and writes different numbers of rows";
  }
  if (action != Action::kRecord && action != Action::kAwait) return nullptr;
  if (!is_below(step.event, std::ssize(recorded))) return "has no such event";
  if (action == Action::kAwait) return recorded[step.event] ? nullptr : "follows no record";
  if (recorded[step.event]) return "records its event again";
  recorded[step.event] = true;
  return nullptr;
}

std::optional<Flaw> find_malformation(std::span<const Plan> schedule) {
  for (std::size_t rank = 0; rank < schedule.size(); ++rank) {
    const std::vector<Step>& steps = schedule[rank].steps;
    std::vector<bool> recorded(schedule[rank].events);
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const char* problem = malformation(steps[index], static_cast<int>(schedule.size()), recorded);
      if (problem == nullptr) continue;
      return Flaw{FlawKind::kMalformed, fmt::format("step {} on rank {} ({}) {}.", index, rank,
                                                    describe(steps[index]), problem)};
    }
  }
  return std::nullopt;
}

void learn(VectorClock& clock, const VectorClock& other) {
  std::transform(clock.begin(), clock.end(), other.begin(), clock.begin(),
                 [](std::uint32_t own, std::uint32_t theirs) { return std::max(own, theirs); });
}

class Walk {
 public:
  explicit Walk(std::span<const Plan> schedule)
      : schedule_(schedule),
        ranks_(static_cast<int>(schedule.size())),
        history_(schedule),
        states_(schedule.size()),
        links_(schedule.size() * schedule.size()) {
    for (int queue = 0; queue < 2 * ranks_; ++queue) {
      queues_.push_back({.now = {.queue = queue, .time = 1, .call = 0},
                         .clock = VectorClock(2 * schedule.size())});
      states_[queue / 2].events.resize(schedule[queue / 2].events);
    }
  }

  std::optional<Flaw> run() {
    for (bool moved = true; moved && !flaw_;) {
      moved = false;
      for (StepQueue& queue : queues_) {
        while (!flaw_ && advance(queue)) moved = true;
      }
    }
    if (!flaw_) find_deadlock();
    // A read that is merely early is better told as a race, with the write that it missed.
    return flaw_ ? flaw_ : unwritten_;
  }

 private:
  struct StepQueue {
    Moment now;  ///< Its next step. One past the plan's last is the end of the call.
    VectorClock clock;
    bool entered = false;  ///< Into a step that shows its arrival before it waits.

    int rank() const { return now.queue / 2; }
    int stream() const { return now.queue % 2; }
  };

  struct RankState {
    std::vector<VectorClock> events;  ///< Empty until recorded in this call.
    std::size_t meetings = 0;         ///< Agreements and barriers that it has entered.
    Moment last_backend_step;
  };

  struct Message {
    Moment sent;
    VectorClock clock;
  };

  /// From one rank to another.
  struct Link {
    std::list<Message> sends;
    int receives = 0;  ///< Posted, and not yet matched.
  };

  const std::vector<Step>& steps_of(const Moment& moment) const {
    return schedule_[moment.queue / 2].steps;
  }
  bool is_end(const Moment& moment) const { return moment.step == std::ssize(steps_of(moment)); }
  const Step& step_at(const Moment& moment) const { return steps_of(moment)[moment.step]; }
  StepQueue& queue_of(int rank, int stream) { return queues_[2 * rank + stream]; }
  Link& link(int from, int to) { return links_[from * ranks_ + to]; }

  std::string name(const Moment& moment) const {
    const std::string place = fmt::format("call {} on rank {}", moment.call + 1, moment.queue / 2);
    if (is_end(moment)) return fmt::format("the end of {} (which frees its shared rows)", place);
    return fmt::format("step {} of {} ({})", moment.step, place, describe(step_at(moment)));
  }

  void report(FlawKind kind, const Moment& first, const char* verb, const Moment& second) {
    if (!flaw_) flaw_ = Flaw{kind, fmt::format("{} {} {}.", name(first), verb, name(second))};
  }

  bool advance(StepQueue& queue) {
    if (queue.now.call == kCheckedCalls) return false;
    if (is_end(queue.now)) return queue.stream() == kMainStream && end_call(queue);
    if (const Step& step = step_at(queue.now); step.stream == queue.stream()) {
      const bool had_entered = queue.entered;
      if (!attempt(queue, step)) return queue.entered != had_entered;
      queue.entered = false;
      queue.clock[queue.now.queue] = queue.now.time++;
    }
    ++queue.now.step;
    return true;
  }

  // The side stream joins the main one, and is forked off it again for the next call.
  bool end_call(StepQueue& main) {
    StepQueue& side = queue_of(main.rank(), kSideStream);
    if (!is_end(side.now)) return false;
    learn(main.clock, side.clock);
    note_race(main,
              history_.write(main.rank(), history_.all_of(Space::kShared), main.now, main.clock));
    main.clock[main.now.queue] = main.now.time++;
    side.clock = main.clock;
    for (StepQueue* queue : {&main, &side}) {
      ++queue->now.call;
      queue->now.step = 0;
    }
    for (VectorClock& event : states_[main.rank()].events) event.clear();
    return true;
  }

  // False if the step must wait.
  bool attempt(StepQueue& queue, const Step& step) {
    std::vector<VectorClock>& events = states_[queue.rank()].events;
    switch (step.action) {
      case Action::kAgree:
      case Action::kBarrier:
        return meet(queue, step.action == Action::kBarrier);
      case Action::kExchange:
        return exchange(queue, step);
      case Action::kRecord:
        events[step.event] = queue.clock;
        return true;
      case Action::kAwait:
        if (events[step.event].empty()) return false;
        learn(queue.clock, events[step.event]);
        return true;
      default:
        touch(queue, step);
        return true;
    }
  }

  void note_race(const StepQueue& queue, const std::optional<Moment>& other) {
    if (other) report(FlawKind::kRace, *other, "races with", queue.now);
  }

  void touch(const StepQueue& queue, const Step& step) {
    if (step.from.space != Space::kInput) {
      const int source = step.action == Action::kPull ? step.peer : queue.rank();
      note_race(queue, history_.read(source, step.from, queue.now, queue.clock));
      if (!unwritten_ && !history_.is_written(source, step.from, queue.now.call)) {
        unwritten_ = Flaw{FlawKind::kUnwritten,
                          name(queue.now) + " reads rows that nothing in that call has written."};
      }
    }
    const int target = step.action == Action::kPush ? step.peer : queue.rank();
    note_race(queue, history_.write(target, step.to, queue.now, queue.clock));
  }

  // A back end takes one of these steps at a time from a rank. True on the first attempt.
  bool enter_backend(StepQueue& queue) {
    if (queue.entered) return false;
    queue.entered = true;
    const Moment last = std::exchange(states_[queue.rank()].last_backend_step, queue.now);
    if (!last.precedes(queue.clock)) {
      report(FlawKind::kUnordered, last, "may change places with", queue.now);
    }
    return true;
  }

  int first_to_lag(int rank) const {
    const auto lags = [&](const RankState& it) { return it.meetings < states_[rank].meetings; };
    return static_cast<int>(std::find_if(states_.begin(), states_.end(), lags) - states_.begin());
  }

  bool meet(StepQueue& queue, bool orders) {
    std::size_t& entered = states_[queue.rank()].meetings;
    if (enter_backend(queue)) {
      if (entered++ == meetings_.size()) meetings_.emplace_back(queue.clock.size());
      if (orders) learn(meetings_[entered - 1], queue.clock);
    }
    if (first_to_lag(queue.rank()) < ranks_) return false;
    if (orders) learn(queue.clock, meetings_[entered - 1]);
    return true;
  }

  bool exchange(StepQueue& queue, const Step& step) {
    Link& in = link(step.peer, queue.rank());
    Link& out = link(queue.rank(), step.destination);
    if (enter_backend(queue)) {
      // Its rows are in use from now until it ends, so what it learns at the end must not count.
      touch(queue, step);
      out.sends.push_back({queue.now, queue.clock});
      ++in.receives;
    }
    if (in.sends.empty() || out.receives == 0) return false;
    const Message& message = in.sends.front();
    if (message.sent.call != queue.now.call) {
      report(FlawKind::kDeadlock, message.sent, "pairs up across calls with", queue.now);
    } else if (step_at(message.sent).from.count != step.to.count) {
      report(FlawKind::kMalformed, message.sent, "differs in size from", queue.now);
    }
    learn(queue.clock, message.clock);
    in.sends.pop_front();
    --out.receives;
    return true;
  }

  int awaited_rank(const StepQueue& queue) {
    const Step& step = step_at(queue.now);
    if (step.action != Action::kExchange) return first_to_lag(queue.rank());
    return link(step.peer, queue.rank()).sends.empty() ? step.peer : step.destination;
  }

  // A record precedes its await, so the queue that is earlier in the plan waits for another rank.
  const StepQueue& stuck_queue(int rank) {
    const StepQueue& main = queue_of(rank, kMainStream);
    const StepQueue& side = queue_of(rank, kSideStream);
    return main.now.step < side.now.step ? main : side;
  }

  void find_deadlock() {
    const StepQueue* first = nullptr;
    for (int rank = 0; rank < ranks_; ++rank) {
      const StepQueue& queue = stuck_queue(rank);
      if (queue.now.call < (first != nullptr ? first->now.call : kCheckedCalls)) first = &queue;
    }
    if (first == nullptr) return;
    Moment other = stuck_queue(awaited_rank(*first)).now;
    if (other.call > first->now.call) {
      other.call = first->now.call;
      other.step = static_cast<int>(steps_of(other).size());
    }
    report(FlawKind::kDeadlock, first->now, "waits for ever, since its peer stands at", other);
  }

  std::span<const Plan> schedule_;
  int ranks_;
  History history_;
  std::vector<StepQueue> queues_;
  std::vector<RankState> states_;
  std::vector<Link> links_;
  std::vector<VectorClock> meetings_;  // What the ranks knew as they entered each barrier.
  std::optional<Flaw> flaw_;
  std::optional<Flaw> unwritten_;
};

}  // namespace

std::optional<Flaw> check_schedule(std::span<const Plan> schedule) {
  if (auto flaw = find_malformation(schedule)) return flaw;
  return Walk(schedule).run();
}

}  // namespace weft::core
