#include "core/host/host_executor.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>

#include "core/runtime/compute_state.h"
#include "core/runtime/range.h"

namespace weft::core {
namespace {

// The side stream does microseconds of work between sleeps, often on the GEMM's core. With a short
// time slice, Linux 6.12 and later let it in at once; older kernels do so anyway, and ignore this.
void ask_for_short_time_slice() {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0) return;
  constexpr std::uint64_t kShortestSliceNs = 100'000;  // The least that Linux grants.
  attributes.runtime_ns = kShortestSliceNs;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// One run of a plan. Waiting for the other stream needs no deadline of its own: each of that
// stream's steps has one, and its failure ends the wait.
class Execution {
 public:
  Execution(const Plan& plan, const StepRunner& run, const std::function<void(const Error&)>& stop)
      : plan_(plan), run_(run), stop_(stop), recorded_(plan.events) {}

  void run_stream(const CallInfo& call, int stream) {
    try {
      for (const Step& step : plan_.steps) {
        if (step.stream == stream && !run_step(call, step)) return;
      }
    } catch (const Error& error) {
      fail(error);
    } catch (const std::exception& error) {
      fail(call_error(call, ErrorCode::kAborted, error.what()));
    } catch (...) {
      fail(call_error(call, ErrorCode::kAborted, "the caller's code threw an exception."));
    }
  }

  ComputeState& compute() { return compute_; }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  bool run_step(const CallInfo& call, const Step& step) {
    if (step.action == Action::kAwait) return await(call, step);
    if (step.action != Action::kRecord) {
      run_(call, step);
      return true;
    }
    const std::lock_guard lock(mutex_);
    recorded_[step.event] = true;
    // Now, or this thread would go on polling on the core that the main stream is about to need.
    if (step.event == awaited_by_main_) compute_.set_busy(true);
    changed_.notify_all();
    return true;
  }

  bool await(const CallInfo& call, const Step& step) {
    std::unique_lock lock(mutex_);
    const auto over = [&] { return recorded_[step.event] || error_; };
    if (!over()) {
      const Range range(call, step.stream == kMainStream
                                  ? Piece{"wait_for_transfer", nvtx::Category::kCommunication}
                                  : Piece{"wait_for_gemm", nvtx::Category::kWait});
      if (step.stream == kMainStream) {
        awaited_by_main_ = step.event;
        compute_.set_busy(false);
      }
      changed_.wait(lock, over);
    }
    return !error_;
  }

  void fail(const Error& error) {
    {
      const std::lock_guard lock(mutex_);
      if (!error_) error_ = std::current_exception();
      changed_.notify_all();
    }
    stop_(error);
  }

  const Plan& plan_;
  const StepRunner& run_;
  const std::function<void(const Error&)>& stop_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<bool> recorded_;
  int awaited_by_main_ = -1;
  ComputeState compute_;
  std::exception_ptr error_;
};

}  // namespace

// The stream's own timeout must never end the join below, since its task uses the caller's stack.
HostExecutor::HostExecutor() : side_("transfer", std::chrono::years(100)) {
  side_.enqueue(ask_for_short_time_slice);
}

void HostExecutor::execute(const CallInfo& call, const Plan& plan, const StepRunner& run,
                           const std::function<void(const Error&)>& stop) {
  Execution execution(plan, run, stop);
  CallInfo side_call = call;
  side_call.beside_compute = &execution.compute();
  side_.enqueue([&] { execution.run_stream(side_call, kSideStream); });
  execution.run_stream(call, kMainStream);
  execution.compute().set_busy(false);
  side_.synchronize();
  execution.rethrow();
}

}  // namespace weft::core
