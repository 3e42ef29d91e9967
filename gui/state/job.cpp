#include "gui/state/job.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::gui {
namespace {

/// Starts a process that leads a group of its own. Returns 0, or an errno.
int spawn_with_log(std::vector<std::string>& words, int log, pid_t& process) {
  std::vector<char*> argv(words.size() + 1, nullptr);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawn(&process, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

Job::Job(std::string title, std::vector<std::string> words)
    : title_(std::move(title)), log_(memfd_create("weft-job", MFD_CLOEXEC)) {
  const int error = log_ < 0 ? errno : spawn_with_log(words, log_, process_);
  if (error == 0) return;
  close(log_);
  throw Error(ErrorCode::kUnavailable,
              fmt::format("cannot start {}: {}. Keep weft in the same folder as weft-view.",
                          words.front(), std::strerror(error)));
}

Job::~Job() {
  if (!exit_code()) {
    kill(-process_, SIGTERM);  // First, so that it can remove its scratch files.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    while (!exit_code() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    if (!exit_code()) {
      kill(-process_, SIGKILL);
      waitpid(process_, nullptr, 0);
    }
  }
  close(log_);
}

std::optional<int> Job::exit_code() {
  int status = 0;
  if (!exit_code_ && waitpid(process_, &status, WNOHANG) != 0) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return exit_code_;
}

std::string Job::last_line() const {
  constexpr off_t kTailBytes = 2048;
  struct stat file = {};
  fstat(log_, &file);
  std::string tail(kTailBytes, '\0');
  const off_t start = std::max<off_t>(file.st_size - kTailBytes, 0);
  tail.resize(std::max<ssize_t>(pread(log_, tail.data(), tail.size(), start), 0));
  tail.erase(tail.find_last_not_of('\n') + 1);
  tail.erase(0, tail.rfind('\n') + 1);
  return model::printable(tail.starts_with("weft: ") ? tail.substr(6) : tail);
}

}  // namespace weft::gui
