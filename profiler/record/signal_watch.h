#pragma once

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <map>
#include <optional>

namespace weft::record {

/// While it lives, SIGINT, SIGTERM, SIGCHLD and `others` are queued for wait(), whichever thread
/// gets them. Only one may exist at a time.
class SignalWatch {
 public:
  struct Signal {
    int number = 0;
    bool from_terminal = false;  ///< Then the whole process group got it.
  };

  explicit SignalWatch(std::initializer_list<int> others = {});
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

  /// May return nothing before the time is up.
  std::optional<Signal> wait(std::chrono::milliseconds limit) const;

  /// Puts the earlier handlers back. Safe between fork() and exec().
  void restore() const;

 private:
  int read_end_ = -1;
  std::map<int, struct sigaction> previous_;
};

}  // namespace weft::record
