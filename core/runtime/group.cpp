#include "core/runtime/group.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/runtime/range.h"

namespace weft::core {
namespace {

void require_same_device(const CallInfo& call, const Stream& stream) {
  if (stream.device() == call.device) return;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("{}: the buffers are {} memory, but the stream is a {} stream.",
                          name_of(call.op), name_of(call.device), name_of(stream.device())));
}

}  // namespace

/// A queued call's place in the order. If its stream drops the call, the others must not wait for
/// it.
class Group::Ticket {
 public:
  Ticket(std::shared_ptr<Group> group, const CallInfo& call, std::uint64_t turn)
      : group_(std::move(group)), call_(call), turn_(turn) {}
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

  ~Ticket() {
    if (used_) return;
    group_->abort(call_error(call_, ErrorCode::kAborted,
                             "dropped, since earlier work on its stream failed."));
  }

  void use(const std::function<void(const CallInfo&)>& work) {
    used_ = true;
    group_->run(call_, turn_, [&] { work(call_); });
    const std::lock_guard lock(group_->mutex_);
    group_->finished_.store(turn_ + 1, std::memory_order_release);
    group_->turned_.notify_all();
  }

 private:
  std::shared_ptr<Group> group_;
  CallInfo call_;
  std::uint64_t turn_;
  bool used_ = false;
};

Group::Group(GroupIdentity identity, GroupPlace place, std::chrono::milliseconds timeout,
             std::unique_ptr<Backend> host, std::unique_ptr<GpuDispatcher> gpu, std::string reason)
    : identity_(identity),
      place_(std::move(place)),
      timeout_(timeout),
      host_(std::move(host)),
      reason_(std::move(reason)),
      gpu_(std::move(gpu)) {
  if (gpu_) gpu_->on_failure([this](const Error& error) { return abort(error); });
  place_.dump->add_group(identity_.id, [this] { return recent_calls(); });
  // A trace could not otherwise tell the members that never make a call.
  if (maybe_annotating()) mark(connect_call(identity_), "connected");
}

Group::~Group() { place_.dump->remove_group(identity_.id); }

void Group::submit_to_gpu(CallInfo call, Stream* stream, const GpuDispatcher::Work& work,
                          std::span<const CallInfo> messages) {
  GpuDispatcher& dispatcher = gpu();
  if (stream != nullptr) {
    require_same_device(call, *stream);
    dispatcher.check_stream(call.op, *stream);
  }
  if (call.reduce_op && is_bitwise(*call.reduce_op) &&
      dispatcher.choice().kind == GpuBackendKind::kNccl) {
    throw Error(
        ErrorCode::kUnavailable,
        fmt::format("{}: NCCL has no reduction '{}'. Use host buffers, or the back end cuda.",
                    name_of(call.op), name_of(*call.reduce_op)));
  }
  const std::uint64_t turn = number(call, messages);
  if (failed_.load(std::memory_order_acquire)) throw_earlier_failure(call);
  try {
    check_interrupt(call);
    dispatcher.run(call, stream, work);
    queued_on_gpu_.store(turn + 1, std::memory_order_release);
  } catch (...) {
    fail(call);
  }
}

void Group::enqueue(CallInfo call, Stream& stream, std::span<const CallInfo> messages,
                    std::function<void(const CallInfo&)> work) {
  require_same_device(call, stream);
  const std::uint64_t turn = number(call, messages);
  stream.enqueue([ticket = std::make_shared<Ticket>(shared_from_this(), call, turn),
                  work = std::move(work)] { ticket->use(work); });
}

void Group::wait_for_turn(const CallInfo& call, std::uint64_t turn) {
  std::unique_lock lock(mutex_);
  for (std::uint64_t seen = finished_; seen != turn; seen = finished_) {
    // Twice the timeout, so that an earlier call that is stuck gets to say why.
    if (!turned_.wait_for(lock, 2 * timeout_, [&] { return finished_ != seen || failed_; })) {
      throw call_error(call, ErrorCode::kTimeout,
                       "an earlier call on another stream has not finished. Look for work that "
                       "holds that stream up, or raise the timeout.");
    }
    if (failed_) break;
  }
  lock.unlock();
  if (failed_) throw_earlier_failure(call);
}

Error Group::abort(const Error& error) noexcept {
  {
    const std::lock_guard lock(mutex_);
    if (failed_) return error;
    failure_ = error;
    failed_.store(true, std::memory_order_release);
    turned_.notify_all();
  }
  host_.backend().abort(error);
  if (gpu_) gpu_->abort(error);
  return {error.code(), error.what() + explanation()};
}

const std::string& Group::explanation() {
  std::call_once(explained_once_, [this] {
    explanation_ = global_ranks_note(failure_->what(), place_.name, place_.global_ranks);
    const ErrorCode code = failure_->code();
    const bool is_hang = code == ErrorCode::kTimeout || code == ErrorCode::kMismatch ||
                         code == ErrorCode::kPeerFailed;
    if (is_hang && !interrupted) explanation_ += place_.dump->write_after(code);
  });
  return explanation_;
}

void Group::fail(const CallInfo& call) {
  const auto record = [&](const Error& error) {
    mark(call, std::string("failed: ") + error.what());
    return abort(error);
  };
  try {
    throw;
  } catch (const Error& error) {
    const Error explained = record(error);
    if (std::string_view(explained.what()) != error.what()) throw Error(explained);
    throw;
  } catch (const std::exception& error) {
    record(call_error(call, ErrorCode::kAborted, error.what()));
    throw;
  } catch (...) {
    record(call_error(call, ErrorCode::kAborted, "the caller's code threw an exception."));
    throw;
  }
}

GroupCalls Group::recent_calls() const {
  std::vector<LoggedCall> calls = ring_.read();
  std::uint64_t finished_on_gpu = queued_on_gpu_;
  if (const std::uint64_t oldest = gpu_ ? gpu_->oldest_unfinished() : 0) {
    const auto found = std::ranges::find(
        calls, oldest, [](const LoggedCall& logged) { return call_key(logged.call); });
    finished_on_gpu = found == calls.end() ? 0 : found->turn;
  }
  for (LoggedCall& logged : calls) {
    const bool on_host = logged.call.device == Device::kHost;
    if (on_host && logged.turn < started_) logged.state = LoggedCall::State::kStarted;
    if (logged.turn < (on_host ? finished_.load() : finished_on_gpu))
      logged.state = LoggedCall::State::kCompleted;
  }
  return {identity_.id, place_.name, rank(), place_.global_ranks, timeout_, std::move(calls)};
}

void Group::throw_earlier_failure(const CallInfo& call) {
  mark(call, "failed: the communicator was aborted");
  // A back end's refusal did abort the group, so it must not read as one that had no effect.
  const ErrorCode code = failure_->code();
  throw call_error(
      call, code == ErrorCode::kInvalidArgument ? ErrorCode::kAborted : code,
      fmt::format("the communicator was aborted: {}{}", failure_->what(), explanation()));
}

void Group::refuse_device(Device device) const {
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("this communicator has no back end for {} memory, only '{}' for the "
                          "host ({}). Pass host buffers, or choose another back end in Options.",
                          name_of(device), host_.backend().name(), reason_));
}

}  // namespace weft::core
