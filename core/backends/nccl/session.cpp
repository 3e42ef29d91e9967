#include "core/backends/nccl/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>

#include "core/runtime/gather_plain.h"
#include "core/runtime/interrupt.h"

namespace weft::core::nccl {
namespace {

using namespace std::chrono_literals;

constexpr auto kWatchPeriod = 50ms;  // How late a failure is noticed.
// A call that is not connecting returns within microseconds.
constexpr auto kCallTimeout = 200ms;
// Closing takes up to a second or two. This rank's work has ended, so giving up loses nothing.
constexpr auto kCloseTimeout = 3s;

/// Unlike std::async's, this future does not wait for the thread when it goes.
template <typename Work>
auto start_on(int device, Work work) {
  std::packaged_task task([device, work = std::move(work)] {
    cudaSetDevice(device);
    return work();
  });
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

// NCCL_COMM_BLOCKING=0 overrides the configuration.
ncclResult_t finish(ncclComm_t comm, ncclResult_t result, const std::function<bool()>& is_open) {
  while (result == ncclInProgress && is_open()) {
    if (const ncclResult_t asked = library().get_async_error(comm, &result)) return asked;
    std::this_thread::yield();
  }
  return result;
}

struct Opened {
  std::unique_ptr<ncclComm, decltype(&ncclCommAbort)> comm;
  ncclResult_t result;
  std::string detail;
};

Opened open_communicator(int ranks, const ncclUniqueId& id, int rank, int max_sms) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 1;
  if (max_sms > 0) config.maxCTAs = max_sms;
  ncclComm_t comm = nullptr;
  ncclResult_t result = library().init_rank(&comm, ranks, id, rank, &config);
  result = finish(comm, result, [] { return true; });
  return {{comm, library().abort}, result, library().get_last_error(nullptr)};
}

}  // namespace

Session::Session(const CallInfo& call, const GpuPlacement& placement, int max_sms)
    : placement_(placement) {
  ncclUniqueId id{};
  if (call.rank == 0) {
    const ncclResult_t result = nccl_.get_unique_id(&id);
    check(call, result, nccl_.get_last_error(nullptr));
  }
  id = gather_plain(*placement.host, call, id).front();
  auto opening = start_on(placement.device,
                          [=] { return open_communicator(call.ranks, id, call.rank, max_sms); });
  for (const auto start = Clock::now(); opening.wait_for(1ms) != std::future_status::ready;) {
    check_wait(call, start);
  }
  Opened opened = opening.get();
  comm_ = opened.comm.release();
  if (opened.result != ncclSuccess) close(nccl_.abort);
  check(call, opened.result, opened.detail);
  watchdog_ = std::jthread([this](const std::stop_token& stop) { watch_calls(stop); });
}

Session::~Session() {
  watchdog_ = {};
  close(nccl_.destroy);
  if (closed_.valid()) closed_.wait_for(kCloseTimeout);
}

void Session::issue(const CallInfo& call,
                    const std::function<ncclResult_t(ncclComm_t)>& operations) {
  const std::lock_guard in_call(*in_call_);
  std::unique_lock lock(mutex_);
  if (failure_) throw Error(*failure_);
  auto* const comm = comm_;
  issuing_ = &call;
  issuing_since_ = Clock::now();
  lock.unlock();

  ncclResult_t result = nccl_.group_start();
  if (result == ncclSuccess) {
    result = operations(comm);
    // Even after an error, or the group stays open.
    const ncclResult_t ended = finish(comm, nccl_.group_end(), [this] {
      const std::lock_guard open(mutex_);
      return !failure_;
    });
    if (result == ncclSuccess || result == ncclInProgress) result = ended;
  }

  lock.lock();
  issuing_ = nullptr;
  if (failure_) throw Error(*failure_);
  if (result != ncclSuccess) check(call, result, nccl_.get_last_error(nullptr));
}

void Session::check_health(const CallInfo& call) {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
  ncclResult_t state = ncclSuccess;
  if (const ncclResult_t asked = nccl_.get_async_error(comm_, &state)) state = asked;
  if (state != ncclSuccess) check(call, state, nccl_.get_last_error(nullptr));
}

void Session::check_wait(const CallInfo& call, Clock::time_point start) const {
  check_interrupt(call);
  placement_.host->check_peers(call);
  if (Clock::now() - start < placement_.timeout) return;
  throw placement_.host->blame(call, std::chrono::duration<double>(placement_.timeout).count());
}

void Session::watch_calls(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!never.wait_for(lock, stop, kWatchPeriod, [&] { return stop.stop_requested(); })) {
    if (issuing_ == nullptr || failure_ || Clock::now() - issuing_since_ < kWatchPeriod) continue;
    try {
      check_wait(*issuing_, issuing_since_);
    } catch (const Error& error) {
      abort(error);
    }
  }
}

void Session::abort(const Error& error) noexcept {
  const std::lock_guard lock(mutex_);
  if (failure_) return;
  failure_ = error;
  close(nccl_.abort);
}

void Session::close(decltype(&ncclCommAbort) how) noexcept try {
  if (comm_ == nullptr) return;
  closed_ =
      start_on(placement_.device, [how, comm = std::exchange(comm_, nullptr), in_call = in_call_] {
        // A call that stays in NCCL waits for a peer, and nothing but an abort ends that.
        if (in_call->try_lock_for(kCallTimeout)) in_call->unlock();
        how(comm);
      });
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
  // With no thread to be had, the communicator goes with the process.
}

void Session::check(const CallInfo& call, ncclResult_t result, const std::string& detail) const {
  if (result == ncclSuccess || result == ncclInProgress) return;
  // A peer that aborted shows in NCCL as a lost connection; the host may know its reason.
  if (result == ncclRemoteError) placement_.host->check_peers(call);
  std::string line = detail.empty() ? "" : ": " + detail;
  std::replace(line.begin(), line.end(), '\n', ' ');
  throw call_error(call, result == ncclRemoteError ? ErrorCode::kPeerFailed : ErrorCode::kSystem,
                   fmt::format("NCCL failed: {}{}. NCCL_DEBUG=WARN makes it say more.",
                               nccl_.get_error_string(result), line));
}

}  // namespace weft::core::nccl
