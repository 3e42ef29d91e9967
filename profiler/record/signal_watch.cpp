#include "profiler/record/signal_watch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "weft/error.h"

namespace weft::record {
namespace {

std::atomic<int> signal_write_end{-1};

void queue_signal(int number, siginfo_t* info, void* /*context*/) {
  const int callers_errno = errno;
  const std::array<int, 2> message = {number, info->si_code};
  // If the pipe is full, wait() has enough to wake up for.
  [[maybe_unused]] const ssize_t written = write(signal_write_end, &message, sizeof(message));
  errno = callers_errno;
}

}  // namespace

SignalWatch::SignalWatch(std::initializer_list<int> others) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    throw Error(ErrorCode::kSystem,
                fmt::format("Cannot make a pipe ({}). Raise `ulimit -n`.", std::strerror(errno)));
  }
  read_end_ = ends[0];
  signal_write_end = ends[1];
  struct sigaction action {};
  action.sa_sigaction = queue_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP;
  for (const int number : {SIGINT, SIGTERM, SIGCHLD})
    sigaction(number, &action, &previous_[number]);
  for (const int number : others) sigaction(number, &action, &previous_[number]);
}

SignalWatch::~SignalWatch() {
  restore();
  close(signal_write_end.exchange(-1));
  close(read_end_);
}

std::optional<SignalWatch::Signal> SignalWatch::wait(std::chrono::milliseconds limit) const {
  pollfd readable{.fd = read_end_, .events = POLLIN};
  poll(&readable, 1, static_cast<int>(limit.count()));
  std::array<int, 2> message{};
  if (read(read_end_, &message, sizeof(message)) != sizeof(message)) return std::nullopt;
  return Signal{.number = message[0], .from_terminal = message[1] == SI_KERNEL};
}

void SignalWatch::restore() const {
  for (const auto& [number, action] : previous_) sigaction(number, &action, nullptr);
}

}  // namespace weft::record
