#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace weft::system {

using Environment = std::map<std::string, std::string>;

/// Which of a process's streams Process::output() gets. If any, its input is empty.
enum class Output : std::uint8_t {
  kShared,  ///< None: it has this process's three streams.
  kErrors,  ///< Standard error. Standard output is discarded.
  kBoth,
};

struct Command {
  std::vector<std::string> arguments;  ///< The program first. A bare name is looked up in PATH.
  Environment environment;             ///< Added to this process's.
  Output output = Output::kShared;
  /// It leads a process group: Process::send() reaches all that it starts, and Ctrl-C does not.
  bool own_group = false;
  /// It is killed when the thread that started it ends, even if by SIGKILL.
  bool dies_with_parent = false;
  std::string cure = "Check its path.";  ///< Ends the message if the program cannot be run.
  std::function<void()> before_exec;     ///< Runs in the child, so it must not allocate or lock.
};

struct Exit {
  int code = 0;    ///< As a shell gives it: 128 + signal for a killed process.
  int signal = 0;  ///< 0 if it exited by itself.
};

/// A child process, which is stopped when this goes.
class Process {
 public:
  /// Throws Error(kBadInput) if the program is missing or cannot be run, and Error(kSystem) if no
  /// process can be made.
  explicit Process(Command command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Empty while it runs. Never waits.
  std::optional<Exit> poll();
  /// Once `cancel` is requested, as stop().
  Exit wait(const std::stop_token& cancel = {});
  /// Sends SIGTERM, so that it can remove its files, and SIGKILL if it stays.
  Exit stop();
  /// Does nothing once it has been seen to end.
  void send(int signal) const;

  /// What it has written so far, or the last `most_bytes` of that.
  std::string output(std::size_t most_bytes = SIZE_MAX) const;

 private:
  void reap(int wait_options);

  pid_t id_ = 0;
  bool leads_group_;
  int output_ = -1;
  std::optional<Exit> exit_;
};

}  // namespace weft::system
