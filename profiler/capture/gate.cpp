#include "profiler/capture/gate.h"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <thread>

#include "profiler/capture/spool_file.h"
#include "profiler/spool/bounds.h"

namespace weft::capture {

constinit bool capture_is_bounded = false;

namespace {

constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
/// Ample for a paused process to notice the capture, and to start CUPTI.
constexpr std::int64_t kResumeNs = 1'000'000'000;
/// Short beside the time that a paused process takes to notice.
constexpr std::chrono::microseconds kResumePoll{200};
/// Device records arrive late, and are judged by the visits that are still remembered.
constexpr std::size_t kRememberedVisits = 4096;

/// When the capture range was open. The processes of a rank share it through a file that starts as
/// zeros, and take no lock, since any of them may be killed.
class RangeVisits {
 public:
  void enter(std::int64_t now_ns) {
    State before = state_.load();
    while (!state_.compare_exchange_weak(
        before, {.open = before.open + 1, .visits = before.visits + (before.open == 0)})) {
    }
    if (before.open > 0) return;
    if (before.visits == 0) first_ns_ = now_ns;
    visit(before.visits).start_ns = now_ns;
    visit(before.visits).end_ns = kNever;
  }

  void leave(std::int64_t now_ns) {
    State before = state_.load();
    do {
      if (before.open == 0) return;
    } while (!state_.compare_exchange_weak(before, {before.open - 1, before.visits}));
    if (before.open == 1) visit(before.visits - 1).end_ns = now_ns;
  }

  void pause() { ++paused_; }
  void resume() {
    std::uint32_t before = paused_;
    while (before > 0 && !paused_.compare_exchange_weak(before, before - 1)) {
    }
  }

  void wait_for_paused_processes(std::int64_t now_ns) {
    while (paused_ > 0) {
      if (read_clock_ns(CLOCK_MONOTONIC) - now_ns > kResumeNs) paused_ = 0;  // One was killed.
      std::this_thread::sleep_for(kResumePoll);
    }
  }

  bool is_open() const { return state_.load().open > 0; }

  /// 0 before the first visit.
  std::int64_t first_ns() const { return first_ns_; }

  bool was_open(std::int64_t ns) {
    const std::uint32_t count = state_.load().visits;
    for (std::uint32_t age = 0; age < count; ++age) {
      if (age == visits_.size()) return ns >= first_ns_;  // Forgotten: better kept than lost.
      const Visit& past = visit(count - 1 - age);
      if (past.start_ns <= ns && ns <= past.end_ns) return true;
      if (age > 0 && past.end_ns < ns) break;  // The newest may not be filled in yet.
    }
    return false;
  }

 private:
  struct alignas(8) State {
    std::uint32_t open;
    std::uint32_t visits;
  };
  struct Visit {
    std::atomic<std::int64_t> start_ns;
    std::atomic<std::int64_t> end_ns;
  };
  static_assert(std::atomic<State>::is_always_lock_free);

  Visit& visit(std::uint32_t number) { return visits_[number % visits_.size()]; }

  std::atomic<State> state_;
  std::atomic<std::uint32_t> paused_;
  std::atomic<std::int64_t> first_ns_;
  std::array<Visit, kRememberedVisits> visits_;
};

struct Gate {
  std::int64_t start_ns = 0;  // On CLOCK_MONOTONIC.
  std::int64_t duration_ns = kNever;
  std::string range_name;
  RangeVisits* visits = nullptr;  // Null if there is no capture range.

  bool is_in_time(std::int64_t ns) const {
    const std::int64_t first_ns = visits != nullptr ? visits->first_ns() : 0;
    return ns >= start_ns && ns - (first_ns != 0 ? first_ns : start_ns) < duration_ns;
  }
};

const Gate* gate = nullptr;  // Never destroyed: threads may record while the process exits.

std::optional<std::int64_t> nanoseconds_from_environment(const char* variable) {
  const auto ns = number_from_environment(variable, kNever / 2 - 1);  // Two are added up.
  if (const char* text = std::getenv(variable); !ns && text != nullptr && *text != '\0') {
    std::fprintf(stderr, "weft: %s is ignored: set it to a count of nanoseconds.\n", variable);
  }
  return ns;
}

RangeVisits* map_range_visits(const std::string& folder) {
  const spool::FileHeader self = describe_process();
  // Hidden, so that `weft import` passes over it.
  const std::string path = folder + "/.range-" + self.host.data() + "-" + std::to_string(self.rank);
  if (void* shared = map_new_part(path, O_CREAT, 0, sizeof(RangeVisits))) {
    return static_cast<RangeVisits*>(shared);
  }
  std::fprintf(stderr, "weft: cannot write %s, so process %u sees only its own capture range.\n",
               path.c_str(), self.process_id);
  return new RangeVisits();
}

}  // namespace

void start_gate(const std::string& folder) {
  const auto start_epoch_ns = nanoseconds_from_environment(spool::kStartVariable);
  const auto duration_ns = nanoseconds_from_environment(spool::kDurationVariable);
  const char* range = std::getenv(spool::kRangeVariable);
  const bool has_range = range != nullptr && *range != '\0';
  gate = new Gate{.start_ns = start_epoch_ns ? *start_epoch_ns - epoch_offset_ns()
                                             : read_clock_ns(CLOCK_MONOTONIC),
                  .duration_ns = duration_ns.value_or(kNever),
                  .range_name = has_range ? range : "",
                  .visits = has_range ? map_range_visits(folder) : nullptr};
  capture_is_bounded = start_epoch_ns || duration_ns || has_range;
}

bool is_within_bounds() {
  if (gate->visits != nullptr && !gate->visits->is_open()) return false;
  return gate->is_in_time(read_clock_ns(CLOCK_MONOTONIC));
}

bool capture_was_on(std::int64_t monotonic_ns) {
  if (!capture_is_bounded) return true;
  return gate->is_in_time(monotonic_ns) &&
         (gate->visits == nullptr || gate->visits->was_open(monotonic_ns));
}

bool capture_is_due() {
  if (!capture_is_bounded) return true;
  const std::int64_t delay_ns = gate->start_ns - read_clock_ns(CLOCK_MONOTONIC);
  return is_within_bounds() || (gate->visits == nullptr && delay_ns >= 0 && delay_ns < kResumeNs);
}

bool try_to_pause() {
  if (!capture_is_bounded) return false;
  if (gate->visits != nullptr) gate->visits->pause();  // First, so that no opening slips past.
  if (!capture_is_due()) return true;
  end_pause();
  return false;
}

void end_pause() {
  if (gate->visits != nullptr) gate->visits->resume();
}

std::string_view capture_range_name() { return gate->range_name; }

bool enter_capture_range() {
  const std::int64_t now_ns = read_clock_ns(CLOCK_MONOTONIC);
  if (now_ns < gate->start_ns) return false;
  gate->visits->enter(now_ns);
  if (gate->is_in_time(now_ns)) gate->visits->wait_for_paused_processes(now_ns);
  return true;
}

void leave_capture_range() {
  if (gate->visits != nullptr) gate->visits->leave(read_clock_ns(CLOCK_MONOTONIC));
}

}  // namespace weft::capture
