#include "profiler/record/processes.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "profiler/record/signal_watch.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::record {
namespace {

using Clock = std::chrono::steady_clock;

/// How long the others may go on after a failure or an interruption.
constexpr std::chrono::seconds kGracePeriod{3};
/// Only matters if the caller has blocked SIGCHLD, and for the end of the grace period.
constexpr std::chrono::milliseconds kPollPeriod{100};

std::vector<std::string> merged_environment(const Environment& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!added.contains(name)) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : added) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::transform(texts.begin(), texts.end(), pointers.begin(),
                 [](std::string& text) { return text.data(); });
  return pointers;
}

/// Runs in the child of a process that may have threads, so it must not allocate.
[[noreturn]] void become(char** arguments, char** environment, pid_t parent, int error_pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == parent) execvpe(arguments[0], arguments, environment);
  const int error = errno;
  [[maybe_unused]] const ssize_t written = write(error_pipe, &error, sizeof(error));
  _exit(127);
}

Error start_failure(ErrorCode code, const Command& command, int error, std::string_view cure) {
  return {code, fmt::format("Cannot start {} ({}). {}", model::printable(command.arguments[0]),
                            std::strerror(error), cure)};
}

/// Child processes, which are killed and reaped if they are still running at the end.
class Children {
 public:
  Children() = default;
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children() {
    send(SIGKILL);
    reap(0);
  }

  void start(const Command& command, const SignalWatch& signals) {
    constexpr std::string_view kLimitsCure = "Check the limits in `ulimit -a`.";
    std::vector<std::string> arguments = command.arguments;
    std::vector<std::string> environment = merged_environment(command.environment);
    std::vector<char*> argument_pointers = null_terminated(arguments);
    std::vector<char*> environment_pointers = null_terminated(environment);

    std::array<int, 2> error_pipe{};  // A successful exec closes it unwritten.
    if (pipe2(error_pipe.data(), O_CLOEXEC) != 0) {
      throw start_failure(ErrorCode::kSystem, command, errno, kLimitsCure);
    }
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) {
      signals.restore();
      become(argument_pointers.data(), environment_pointers.data(), parent, error_pipe[1]);
    }
    int error = errno;
    close(error_pipe[1]);
    const bool exec_failed = read(error_pipe[0], &error, sizeof(error)) > 0;
    close(error_pipe[0]);
    if (child < 0) throw start_failure(ErrorCode::kSystem, command, error, kLimitsCure);
    running_.push_back(child);
    exits_.emplace_back();
    if (exec_failed) throw start_failure(ErrorCode::kBadInput, command, error, "Check its path.");
  }

  void send(int signal) const {
    for (const pid_t child : running_) {
      if (child != kEnded) kill(child, signal);
    }
  }

  /// `options` are waitpid's.
  void reap(int options) {
    for (std::size_t i = 0; i < running_.size(); ++i) {
      int status = 0;
      if (running_[i] == kEnded || waitpid(running_[i], &status, options) == 0) continue;
      running_[i] = kEnded;
      exits_[i] = WIFSIGNALED(status) ? Exit{128 + WTERMSIG(status), WTERMSIG(status)}
                                      : Exit{WEXITSTATUS(status), 0};
    }
  }

  bool any_running() const {
    return std::any_of(running_.begin(), running_.end(), [](pid_t id) { return id != kEnded; });
  }
  bool any_failed() const {
    return std::any_of(exits_.begin(), exits_.end(), [](Exit exit) { return exit.code != 0; });
  }
  const std::vector<Exit>& exits() const { return exits_; }

 private:
  static constexpr pid_t kEnded = 0;

  std::vector<pid_t> running_;
  std::vector<Exit> exits_;
};

}  // namespace

Outcome run_processes(const std::vector<Command>& commands) {
  for (const Command& command : commands) {
    if (command.arguments.empty()) {
      throw Error(ErrorCode::kInvalidArgument, "Cannot start an empty command. Name a program.");
    }
  }
  const SignalWatch signals;
  Children children;
  for (const Command& command : commands) children.start(command, signals);

  bool interrupted = false;
  Clock::time_point kill_time = Clock::time_point::max();
  while (children.any_running()) {
    for (auto signal = signals.wait(kPollPeriod); signal; signal = signals.wait({})) {
      if (signal->number == SIGCHLD) continue;
      interrupted = true;
      if (!signal->from_terminal) children.send(signal->number);
    }
    children.reap(WNOHANG);
    if (interrupted || children.any_failed()) {
      kill_time = std::min(kill_time, Clock::now() + kGracePeriod);
    }
    if (Clock::now() >= kill_time) children.send(SIGKILL);
  }
  return {children.exits(), interrupted};
}

Exit run_in_foreground(const Command& command) {
  const SignalWatch signals({SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
  Children child;
  child.start(command, signals);
  while (child.any_running()) {
    const auto signal = signals.wait(kPollPeriod);
    // A hang-up may have come to this process alone, as the leader of its session.
    if (signal && signal->number != SIGCHLD &&
        (!signal->from_terminal || (signal->number == SIGHUP && getsid(0) == getpid()))) {
      child.send(signal->number);
    }
    child.reap(WNOHANG);
  }
  return child.exits().front();
}

}  // namespace weft::record
