#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace weft::gui {

/// A program that runs beside the window. Destroying the Job stops it and all that it started.
class Job {
 public:
  /// `words` starts with the program's path. Throws Error(kUnavailable) if it cannot start.
  Job(std::string title, std::vector<std::string> words);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  const std::string& title() const { return title_; }
  /// Empty while it runs. Never waits.
  std::optional<int> exit_code();
  /// The last line of its standard error, printable: progress, or why it failed.
  std::string last_line() const;

 private:
  std::string title_;
  int log_ = -1;
  pid_t process_ = 0;
  std::optional<int> exit_code_;
};

}  // namespace weft::gui
