#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "profiler/replay/rank_plan.h"
#include "profiler/replay/schedule.h"
#include "profiler/spool/tick_clock.h"
#include "weft/stream.h"

namespace weft::replay {

/// A blocking call of the library, with its arguments worked out.
using BoundCall = std::function<void()>;

struct Mistakes {
  std::int64_t elements = 0;
  std::int64_t first_call = -1;  ///< The earliest with a wrong element.
};

/// Makes one rank's calls. Its constructor and each pass are collective.
class Player {
 public:
  /// Keep `plan` alive. With `gaps`, play() idles as long as the job computed.
  Player(Communicator& world, const RankPlan& plan, bool gaps);

  /// A pass with patterns in the buffers, and no gaps. It leaves zeros in them.
  Mistakes check(std::uint64_t seed);
  /// A pass that does nothing but call and look at the clock.
  void play();

  /// Of each call in the last play(), from when its group was free. A batch's messages share a
  /// time.
  std::vector<std::int64_t> times_ns() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct CallQueue {
    std::optional<Stream> thread;
    std::deque<Event> in_flight;
  };

  struct Timed {
    const BoundCall* call = nullptr;
    std::int64_t ticks = 0;
  };

  void join_groups(Communicator& world);
  void bind_calls();
  Communicator& group_of(const Action& action);
  /// For each of its calls.
  std::vector<job::Operands> operands_of(const Action& action) const;
  std::int64_t read_tick() const;
  /// Returns the tick at which it ended.
  std::int64_t run(const Action& action, std::int64_t start_tick);
  void enqueue(const Action& action);
  void wait(const Action& action);
  template <typename Pass>
  void abort_on_failure(Pass pass);

  const RankPlan& plan_;
  Schedule schedule_;
  job::Memory memory_;
  job::Region arena_;
  std::vector<std::optional<Communicator>> groups_;  // Empty where this rank is no member.
  // One for all calls with the same offset and signatures.
  std::map<std::pair<std::size_t, std::vector<std::uint32_t>>, BoundCall> bound_;
  std::vector<Timed> timed_;  // By call. Of a batch, only the first is used.
  spool::TickClock clock_;
  double ns_per_tick_ = 1;
  std::vector<CallQueue> queues_;  // Last, so that they drain before what they use is freed.
};

}  // namespace weft::replay
