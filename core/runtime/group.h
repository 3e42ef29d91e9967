#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "core/hang/rank_dump.h"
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

/// A group's place in its job.
struct GroupPlace {
  std::string name;
  std::vector<int> global_ranks;
  std::shared_ptr<RankDump> dump;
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
  Group(GroupIdentity identity, GroupPlace place, std::chrono::milliseconds timeout,
        std::unique_ptr<Backend> host, std::unique_ptr<GpuDispatcher> gpu, std::string reason);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  int rank() const { return identity_.rank; }
  int ranks() const { return identity_.ranks; }
  std::uint64_t id() const { return identity_.id; }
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
  /// always runs now, and queues the work. A hang dump shows a batch as its `messages`.
  template <typename Work>
  void submit(CallInfo call, Stream* stream, const Work& work,
              std::span<const CallInfo> messages = {}) {
    if (call.device != Device::kHost) [[unlikely]] {
      submit_to_gpu(call, stream, std::cref(work), messages);
      return;
    }
    Workspace& place = host_;
    if (stream != nullptr) {
      enqueue(call, *stream, messages,
              [&place, work](const CallInfo& numbered) { work(place, numbered); });
      return;
    }
    const std::uint64_t turn = number(call, messages);
    run(call, turn, [&] { work(place, call); });
    // No later call can be waiting, since this thread would have had to issue it.
    finished_.store(turn + 1, std::memory_order_release);
  }

  /// Null for a rank that joins no group.
  std::shared_ptr<Group> split(int color, int key);
  std::shared_ptr<Group> subgroup(const std::vector<int>& members);
  /// Returns the error as the user should see it: for the first failure, with what hang dump it
  /// left.
  Error abort(const Error& error) noexcept;

 private:
  class Ticket;

  /// Returns its turn among its device's calls.
  std::uint64_t number(CallInfo& call, std::span<const CallInfo> messages) {
    call.communicator = identity_.id;
    call.sequence = is_collective(call.op) ? ++collectives_ : ++other_calls_;
    call.rank = identity_.rank;
    call.ranks = identity_.ranks;
    const std::uint64_t turn = call.device == Device::kHost ? issued_++ : issued_to_gpu_++;
    if (messages.empty()) ring_.add(call, turn, place_.dump->next_order());
    for (CallInfo message : messages) {
      message.sequence = call.sequence;
      ring_.add(message, turn, place_.dump->next_order());
    }
    return turn;
  }

  template <typename Work>
  void run(const CallInfo& call, std::uint64_t turn, const Work& work) {
    if (failed_.load(std::memory_order_acquire)) throw_earlier_failure(call);
    try {
      if (finished_.load(std::memory_order_acquire) != turn) wait_for_turn(call, turn);
      check_interrupt(call);
      started_.store(turn + 1, std::memory_order_relaxed);
      work();
    } catch (...) {
      fail(call);
    }
  }

  std::shared_ptr<Group> form(const CallInfo& call, const std::vector<int>& members,
                              std::uint64_t id);
  void submit_to_gpu(CallInfo call, Stream* stream, const GpuDispatcher::Work& work,
                     std::span<const CallInfo> messages);
  void enqueue(CallInfo call, Stream& stream, std::span<const CallInfo> messages,
               std::function<void(const CallInfo&)> work);
  void wait_for_turn(const CallInfo& call, std::uint64_t turn);
  /// Call it while handling an exception, which it throws again.
  [[noreturn]] void fail(const CallInfo& call);
  GroupCalls recent_calls() const;
  const std::string& explanation();
  [[noreturn]] void throw_earlier_failure(const CallInfo& call);
  [[noreturn]] void refuse_device(Device device) const;

  GroupIdentity identity_;
  GroupPlace place_;
  std::chrono::milliseconds timeout_;
  Workspace host_;

  // The issuing thread's own.
  std::uint64_t collectives_ = 0;
  std::uint64_t other_calls_ = 0;
  std::uint64_t issued_ = 0;
  std::uint64_t issued_to_gpu_ = 0;

  CallRing ring_;
  std::atomic<std::uint64_t> queued_on_gpu_ = 0;
  std::atomic<std::uint64_t> started_ = 0;
  std::atomic<std::uint64_t> finished_ = 0;
  std::atomic<bool> failed_ = false;
  std::optional<Error> failure_;  // Set once, before failed_.
  std::once_flag explained_once_;
  std::string explanation_;  // What the user sees after the failure's message.
  std::mutex mutex_;
  std::condition_variable turned_;

  std::string reason_;
  std::unique_ptr<GpuDispatcher> gpu_;  // Last, since until it goes it may report a failure.
};

}  // namespace weft::core
