#include "core/runtime/group.h"

#include <fmt/format.h>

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

Group::Group(GroupIdentity identity, std::chrono::milliseconds timeout,
             std::unique_ptr<Backend> host, std::unique_ptr<GpuDispatcher> gpu, std::string reason)
    : identity_(identity),
      timeout_(timeout),
      host_(std::move(host)),
      reason_(std::move(reason)),
      gpu_(std::move(gpu)) {
  if (gpu_) gpu_->on_failure([this](const Error& error) { abort(error); });
}

void Group::submit_to_gpu(CallInfo call, Stream* stream, const GpuDispatcher::Work& work) {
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
  label(call);
  if (failed_.load(std::memory_order_acquire)) throw_earlier_failure(call);
  try {
    check_interrupt(call);
    dispatcher.run(call, stream, work);
  } catch (...) {
    fail(call);
    throw;
  }
}

void Group::enqueue(CallInfo call, Stream& stream, std::function<void(const CallInfo&)> work) {
  require_same_device(call, stream);
  const std::uint64_t turn = number(call);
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
    if (failed_) throw_earlier_failure(call);
  }
}

void Group::abort(const Error& error) noexcept {
  {
    const std::lock_guard lock(mutex_);
    if (failed_) return;
    failure_ = error;
    failed_.store(true, std::memory_order_release);
    turned_.notify_all();
  }
  host_.backend().abort(error);
  if (gpu_) gpu_->abort(error);
}

void Group::fail(const CallInfo& call) {
  const auto record = [&](const Error& error) {
    mark(call, std::string("failed: ") + error.what());
    abort(error);
  };
  try {
    throw;
  } catch (const Error& error) {
    record(error);
  } catch (const std::exception& error) {
    record(call_error(call, ErrorCode::kAborted, error.what()));
  } catch (...) {
    record(call_error(call, ErrorCode::kAborted, "the caller's code threw an exception."));
  }
}

void Group::throw_earlier_failure(const CallInfo& call) const {
  // A back end's refusal did abort the group, so it must not read as one that had no effect.
  const ErrorCode code = failure_->code();
  throw call_error(call, code == ErrorCode::kInvalidArgument ? ErrorCode::kAborted : code,
                   std::string("the communicator was aborted: ") + failure_->what());
}

void Group::refuse_device(Device device) const {
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("this communicator has no back end for {} memory, only '{}' for the "
                          "host ({}). Pass host buffers, or choose another back end in Options.",
                          name_of(device), host_.backend().name(), reason_));
}

}  // namespace weft::core
