#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "core/runtime/gpu_dispatcher.h"
#include "core/runtime/interrupt.h"
#include "core/runtime/workspace.h"
#include "weft/stream.h"

namespace weft::core {

struct GroupIdentity {
  int rank = 0;
  int ranks = 1;
  std::uint64_t id = 0;  ///< The same on all ranks. 53 bits, which a double holds.
};

inline CallInfo connect_call(const GroupIdentity& identity) {
  return {.op = Op::kConnect,
          .communicator = identity.id,
          .rank = identity.rank,
          .ranks = identity.ranks};
}

/// What a Communicator holds. It numbers the calls, runs each device's in the order of issue on its
/// back end, and keeps the first failure.
class Group : public std::enable_shared_from_this<Group> {
 public:
  /// `gpu` may be null.
  Group(GroupIdentity identity, std::chrono::milliseconds timeout, std::unique_ptr<Backend> host,
        std::unique_ptr<GpuDispatcher> gpu, std::string reason);

  int rank() const { return identity_.rank; }
  int ranks() const { return identity_.ranks; }
  /// Why it has these back ends.
  const std::string& reason() const { return reason_; }
  bool has_gpu() const { return gpu_ != nullptr; }

  /// Throws Error(kInvalidArgument) if there is none.
  GpuDispatcher& gpu() const {
    if (!gpu_) refuse_device(Device::kCuda);
    return *gpu_;
  }

  /// Throws Error(kInvalidArgument) if no back end serves `device`.
  Workspace& workspace(Device device) {
    return device == Device::kHost ? host_ : gpu().workspace();
  }

  /// Runs work(Workspace&, const CallInfo&) now or, with a stream, a copy of it later. For a GPU it
  /// always runs now, and queues the work.
  template <typename Work>
  void submit(CallInfo call, Stream* stream, const Work& work) {
    if (call.device != Device::kHost) [[unlikely]] {
      submit_to_gpu(call, stream, std::cref(work));
      return;
    }
    Workspace& place = host_;
    if (stream != nullptr) {
      enqueue(call, *stream, [&place, work](const CallInfo& numbered) { work(place, numbered); });
      return;
    }
    const std::uint64_t turn = number(call);
    run(call, turn, [&] { work(place, call); });
    // No later call can be waiting, since this thread would have had to issue it.
    finished_.store(turn + 1, std::memory_order_release);
  }

  /// Null for a rank that joins no group.
  std::shared_ptr<Group> split(int color, int key);
  std::shared_ptr<Group> subgroup(const std::vector<int>& members);
  void abort(const Error& error) noexcept;

 private:
  class Ticket;

  void label(CallInfo& call) {
    call.communicator = identity_.id;
    call.sequence = is_collective(call.op) ? ++collectives_ : ++other_calls_;
    call.rank = identity_.rank;
    call.ranks = identity_.ranks;
  }

  /// Returns its turn among the host's calls.
  std::uint64_t number(CallInfo& call) {
    label(call);
    return issued_++;
  }

  template <typename Work>
  void run(const CallInfo& call, std::uint64_t turn, const Work& work) {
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

  std::shared_ptr<Group> form(const CallInfo& call, const std::vector<int>& members,
                              std::uint64_t id);
  void submit_to_gpu(CallInfo call, Stream* stream, const GpuDispatcher::Work& work);
  void enqueue(CallInfo call, Stream& stream, std::function<void(const CallInfo&)> work);
  void wait_for_turn(const CallInfo& call, std::uint64_t turn);
  /// Call it while handling an exception.
  void fail(const CallInfo& call);
  [[noreturn]] void throw_earlier_failure(const CallInfo& call) const;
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

  std::string reason_;
  std::unique_ptr<GpuDispatcher> gpu_;  // Last, since until it goes it may report a failure.
};

}  // namespace weft::core
