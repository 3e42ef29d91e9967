// With fork(), since posix_spawn() cannot tie a child's life to its parent's.

#include "profiler/system/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>

#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::system {
namespace {

/// Enough to remove scratch files, and short enough for a user who has cancelled.
constexpr std::chrono::seconds kTimeToStop{2};
/// Between looks at a process that is waited for: no user notices it.
constexpr std::chrono::milliseconds kLookPeriod{5};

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
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// Runs in the child of a process that may have threads, so it must not allocate.
void set_up_child(const Command& command, int output) {
  if (command.before_exec) command.before_exec();
  if (command.own_group) setpgid(0, 0);
  if (command.dies_with_parent) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (command.output == Output::kShared) return;
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(output, STDERR_FILENO);
  dup2(command.output == Output::kBoth ? output : nothing, STDOUT_FILENO);
  dup2(nothing, STDIN_FILENO);
}

}  // namespace

Process::Process(Command command) : leads_group_(command.own_group) {
  if (command.arguments.empty()) {
    throw Error(ErrorCode::kInvalidArgument, "Cannot start an empty command. Name a program.");
  }
  const auto fail = [&](ErrorCode code, int error) {
    close(output_);
    throw Error(code, fmt::format("Cannot start {} ({}). {}",
                                  model::printable(command.arguments[0]), std::strerror(error),
                                  code == ErrorCode::kSystem ? "Check the limits in `ulimit -a`."
                                                             : command.cure));
  };
  std::vector<std::string> entries = merged_environment(command.environment);
  const std::vector<char*> arguments = null_terminated(command.arguments);
  const std::vector<char*> environment = null_terminated(entries);
  if (command.output != Output::kShared) {
    output_ = memfd_create("weft-output", MFD_CLOEXEC);
    if (output_ < 0) fail(ErrorCode::kSystem, errno);
  }
  std::array<int, 2> error_pipe{};  // A successful exec closes it unwritten.
  if (pipe2(error_pipe.data(), O_CLOEXEC) != 0) fail(ErrorCode::kSystem, errno);

  const pid_t parent = getpid();
  id_ = fork();
  if (id_ == 0) {
    set_up_child(command, output_);
    if (getppid() == parent) execvpe(arguments[0], arguments.data(), environment.data());
    [[maybe_unused]] const ssize_t written = write(error_pipe[1], &errno, sizeof(int));
    _exit(EXIT_FAILURE);
  }
  int error = errno;
  close(error_pipe[1]);
  const bool exec_failed = read(error_pipe[0], &error, sizeof error) > 0;
  close(error_pipe[0]);
  if (id_ < 0) fail(ErrorCode::kSystem, error);
  if (!exec_failed) return;
  reap(0);
  fail(ErrorCode::kBadInput, error);
}

Process::~Process() {
  stop();
  close(output_);
}

std::optional<Exit> Process::poll() {
  reap(WNOHANG);
  return exit_;
}

Exit Process::wait(const std::stop_token& cancel) {
  if (!cancel.stop_possible()) reap(0);
  while (!poll() && !cancel.stop_requested()) std::this_thread::sleep_for(kLookPeriod);
  return stop();
}

Exit Process::stop() {
  send(SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + kTimeToStop;
  while (!poll() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kLookPeriod);
  }
  send(SIGKILL);
  reap(0);
  return *exit_;
}

void Process::send(int signal) const {
  if (!exit_) kill(leads_group_ ? -id_ : id_, signal);
}

std::string Process::output(std::size_t most_bytes) const {
  struct stat file = {};
  fstat(output_, &file);
  std::string text(std::min<std::size_t>(file.st_size, most_bytes), '\0');
  const ssize_t bytes = pread(output_, text.data(), text.size(), file.st_size - std::ssize(text));
  text.resize(std::max<ssize_t>(bytes, 0));
  return text;
}

void Process::reap(int wait_options) {
  int status = 0;
  if (exit_ || TEMP_FAILURE_RETRY(waitpid(id_, &status, wait_options)) == 0) return;
  exit_ = WIFSIGNALED(status) ? Exit{128 + WTERMSIG(status), WTERMSIG(status)}
                              : Exit{WEXITSTATUS(status), 0};
}

}  // namespace weft::system
