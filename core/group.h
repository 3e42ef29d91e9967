#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "core/interrupt.h"
#include "core/workspace.h"
#include "weft/stream.h"

namespace weft::core {

struct GroupIdentity {
  int rank = 0;
  int ranks = 1;
  std::uint64_t id = 0;  ///< The same on all ranks. 53 bits, which a double holds.
};

/// What a Communicator holds. It numbers the calls, runs them in the order of issue on the back end
/// of their device, and keeps the first failure.
class Group : public std::enable_shared_from_this<Group> {
 public:
  Group(GroupIdentity identity, std::chrono::milliseconds timeout, std::unique_ptr<Backend> host)
      : identity_(identity), timeout_(timeout), host_(std::move(host)) {}

  int rank() const { return identity_.rank; }
  int ranks() const { return identity_.ranks; }

  /// Throws Error(kInvalidArgument) if no back end serves `device`.
  Workspace& workspace(Device device) {
    if (device != Device::kHost) refuse_device(device);
    return host_;
  }

  /// Runs work(Workspace&, const Call&) now or, with a stream, a copy of it later.
  template <typename Work>
  void submit(Call call, Stream* stream, const Work& work) {
    Workspace& place = workspace(call.device);
    if (stream != nullptr) {
      enqueue(call, *stream, [&place, work](const Call& numbered) { work(place, numbered); });
      return;
    }
    const std::uint64_t turn = number(call);
    run(call, turn, [&] { work(place, call); });
    // No later call can be waiting, since this thread would have had to issue it.
    finished_.store(turn + 1, std::memory_order_release);
  }

  /// Null for a rank that joins no group.
  std::shared_ptr<Group> split(int color, int key);
  void abort(const Error& error) noexcept;

 private:
  class Ticket;

  std::uint64_t number(Call& call) {
    call.communicator = identity_.id;
    call.sequence = is_collective(call.op) ? ++collectives_ : ++other_calls_;
    call.rank = identity_.rank;
    call.ranks = identity_.ranks;
    return issued_++;
  }

  template <typename Work>
  void run(const Call& call, std::uint64_t turn, const Work& work) {
    if (failed_.load(std::memory_order_acquire)) throw_earlier_failure(call);
    try {
      if (finished_.load(std::memory_order_acquire) != turn) wait_for_turn(call, turn);
      check_interrupt(call);
      work();
    } catch (...) {
      fail(call);
      throw;
    }
  }

  void enqueue(Call call, Stream& stream, std::function<void(const Call&)> work);
  void wait_for_turn(const Call& call, std::uint64_t turn);
  /// Call it while handling an exception.
  void fail(const Call& call);
  [[noreturn]] void throw_earlier_failure(const Call& call) const;
  [[noreturn]] void refuse_device(Device device) const;

  GroupIdentity identity_;
  std::chrono::milliseconds timeout_;
  Workspace host_;

  // The issuing thread's own.
  std::uint64_t collectives_ = 0;
  std::uint64_t other_calls_ = 0;
  std::uint64_t issued_ = 0;

  std::atomic<std::uint64_t> finished_ = 0;
  std::atomic<bool> failed_ = false;
  std::optional<Error> failure_;  // Set once, before failed_.
  std::mutex mutex_;
  std::condition_variable turned_;
};

}  // namespace weft::core
