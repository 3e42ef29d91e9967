#include "profiler/record/processes.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <list>

#include "weft/error.h"

namespace weft::record {
namespace {

using Clock = std::chrono::steady_clock;

/// After a failure or an interruption: enough for the others to notice it and say so.
constexpr std::chrono::seconds kGracePeriod{3};
/// How closely the end of the grace period, or of a watched process, is timed.
constexpr int kPollPeriodMs = 100;

std::atomic<int> signal_write_end{-1};

void queue_signal(int number, siginfo_t* info, void* /*context*/) {
  const int callers_errno = errno;
  const std::array<int, 2> message = {number, info->si_code};
  // If the pipe is full, wait() has enough to wake up for.
  [[maybe_unused]] const ssize_t written = write(signal_write_end, &message, sizeof(message));
  errno = callers_errno;
}

/// While it lives, SIGCHLD and `numbers` are queued for wait(), whichever thread gets them.
class SignalWatch {
 public:
  struct Signal {
    int number = 0;
    bool from_terminal = false;  ///< Then the whole process group got it.
  };

  explicit SignalWatch(std::vector<int> numbers) {
    if (pipe2(pipe_.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
      throw Error(ErrorCode::kSystem,
                  fmt::format("Cannot make a pipe ({}). Raise `ulimit -n`.", std::strerror(errno)));
    }
    signal_write_end = pipe_[1];
    struct sigaction action {};
    action.sa_sigaction = queue_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP;
    numbers.push_back(SIGCHLD);
    for (const int number : numbers) sigaction(number, &action, &previous_[number]);
  }
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch() {
    restore();
    signal_write_end = -1;
    for (const int end : pipe_) close(end);
  }

  /// The signals that came, but for SIGCHLD, which only ends the wait.
  std::vector<Signal> wait() const {
    pollfd readable{.fd = pipe_[0], .events = POLLIN};
    poll(&readable, 1, kPollPeriodMs);
    std::vector<Signal> signals;
    for (std::array<int, 2> message{}; read(pipe_[0], &message, sizeof message) > 0;) {
      if (message[0] != SIGCHLD) signals.push_back({message[0], message[1] == SI_KERNEL});
    }
    return signals;
  }

  /// The command starts with the earlier handlers, so that what was ignored stays so.
  system::Command as_child(system::Command command) const {
    command.dies_with_parent = true;
    command.before_exec = [this] { restore(); };
    return command;
  }

 private:
  void restore() const {
    for (const auto& [number, action] : previous_) sigaction(number, &action, nullptr);
  }

  std::array<int, 2> pipe_{};
  std::map<int, struct sigaction> previous_;
};

}  // namespace

Outcome run_processes(const std::vector<system::Command>& commands) {
  const SignalWatch signals({SIGINT, SIGTERM});
  std::list<system::Process> children;
  for (const system::Command& command : commands) children.emplace_back(signals.as_child(command));
  const auto send_to_all = [&](int signal) {
    for (const system::Process& child : children) child.send(signal);
  };

  Outcome outcome;
  Clock::time_point kill_time = Clock::time_point::max();
  while (outcome.exits.size() < children.size()) {
    for (const SignalWatch::Signal signal : signals.wait()) {
      outcome.interrupted = true;
      if (!signal.from_terminal) send_to_all(signal.number);
    }
    outcome.exits.clear();
    for (system::Process& child : children) {
      if (const auto exit = child.poll()) outcome.exits.push_back(*exit);
    }
    if (outcome.interrupted || std::ranges::any_of(outcome.exits, &system::Exit::code)) {
      kill_time = std::min(kill_time, Clock::now() + kGracePeriod);
    }
    if (Clock::now() >= kill_time) send_to_all(SIGKILL);
  }
  return outcome;
}

system::Exit run_in_foreground(const system::Command& command, ProcessWatch& watch) {
  const SignalWatch signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
  system::Process child(signals.as_child(command));
  while (!child.poll()) {
    for (const SignalWatch::Signal signal : signals.wait()) {
      if (signal.number != SIGUSR1 && signal.number != SIGUSR2) watch.note_stop();
      // A hang-up may have come to this process alone, as the leader of its session.
      const bool came_here_alone = signal.number == SIGHUP && getsid(0) == getpid();
      if (!signal.from_terminal || came_here_alone) child.send(signal.number);
    }
    watch.look();
  }
  watch.finish();
  return child.wait();
}

}  // namespace weft::record
