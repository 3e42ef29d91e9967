#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <optional>

namespace weft::record {

/// While it lives, SIGINT, SIGTERM and SIGCHLD are queued for wait(), whichever thread gets them.
/// Only one may exist at a time.
class SignalWatch {
 public:
  struct Signal {
    int number = 0;
    bool from_terminal = false;  ///< Then the whole process group got it.
  };

  SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

  /// May return nothing before the time is up.
  std::optional<Signal> wait(std::chrono::milliseconds limit) const;

  /// Puts the earlier handlers back. Safe between fork() and exec().
  void restore() const;

 private:
  static constexpr std::array<int, 3> kSignals = {SIGINT, SIGTERM, SIGCHLD};

  int read_end_ = -1;
  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace weft::record
