#include "core/backends/nccl/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "core/gather_plain.h"
#include "core/interrupt.h"

namespace weft::core::nccl {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

Session::Session(const Call& call, const GpuSeat& seat) : seat_(seat) {
  ncclUniqueId id{};
  if (call.rank == 0) check(call, nccl_.get_unique_id(&id));
  id = gather_plain(*seat.host, call, id).front();
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  try {
    check(call, nccl_.init_rank(&comm_, call.ranks, id, call.rank, &config));
    wait_until_ready(call);
  } catch (const Error& error) {
    abort(error);
    throw;
  }
}

Session::~Session() {
  if (comm_ == nullptr) return;
  (finalize() ? nccl_.destroy : nccl_.abort)(comm_);
}

// This rank's work has ended, so it loses nothing if it gives up on peers that stay.
bool Session::finalize() {
  const auto deadline = Clock::now() + std::min<std::chrono::milliseconds>(seat_.timeout, 10s);
  ncclResult_t state = nccl_.finalize(comm_);
  if (state != ncclSuccess && state != ncclInProgress) return false;
  while (nccl_.get_async_error(comm_, &state) == ncclSuccess && state == ncclInProgress &&
         Clock::now() < deadline) {
    std::this_thread::sleep_for(100us);
  }
  return state == ncclSuccess;
}

void Session::issue(const Call& call, const std::function<ncclResult_t(ncclComm_t)>& operations) {
  {
    const std::lock_guard lock(mutex_);
    if (failure_) throw Error(*failure_);
    check(call, nccl_.group_start());
    const ncclResult_t issued = operations(comm_);
    const ncclResult_t ended = nccl_.group_end();  // Even after an error, or the group stays open.
    check(call, issued);
    check(call, ended);
  }
  wait_until_ready(call);
}

bool Session::is_ready(const Call& call) {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
  ncclResult_t state = ncclSuccess;
  check(call, nccl_.get_async_error(comm_, &state));
  check(call, state);
  return state == ncclSuccess;
}

void Session::wait_until_ready(const Call& call) {
  for (const auto start = Clock::now(); !is_ready(call);) {
    const auto waited = Clock::now() - start;
    if (waited < 1ms) {
      std::this_thread::yield();
      continue;
    }
    check_interrupt(call);
    seat_.host->check_peers(call);
    if (waited > seat_.timeout) {
      throw seat_.host->blame(call, std::chrono::duration<double>(seat_.timeout).count());
    }
    std::this_thread::sleep_for(100us);
  }
}

void Session::abort(const Error& error) noexcept {
  const std::lock_guard lock(mutex_);
  if (failure_) return;
  failure_ = error;
  if (comm_ != nullptr) nccl_.abort(std::exchange(comm_, nullptr));
}

void Session::check(const Call& call, ncclResult_t result) const {
  if (result == ncclSuccess || result == ncclInProgress) return;
  // A peer that aborted shows in NCCL as a lost connection; the host may know its reason.
  if (result == ncclRemoteError) seat_.host->check_peers(call);
  std::string detail = nccl_.get_last_error(comm_);
  std::replace(detail.begin(), detail.end(), '\n', ' ');
  throw call_error(
      call, result == ncclRemoteError ? ErrorCode::kPeerFailed : ErrorCode::kSystem,
      fmt::format("NCCL failed: {}{}. NCCL_DEBUG=WARN makes it say more.",
                  nccl_.get_error_string(result), detail.empty() ? "" : ": " + detail));
}

}  // namespace weft::core::nccl
