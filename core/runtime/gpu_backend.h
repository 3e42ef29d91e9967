#pragma once

#include <chrono>
#include <stdexcept>

#include "core/runtime/backend.h"

namespace weft::core {

/// One rank's place in a group of GPUs.
struct GpuPlacement {
  int device = 0;
  std::chrono::milliseconds timeout{};
  /// Joins the same ranks on the host, for handles and handshakes. No other call uses it, so it may
  /// be called from within any GPU call. It outlives the back end, and is aborted with it.
  Backend* host = nullptr;
  bool shares_gpu = false;  ///< Some ranks of the job do, so their kernels may take turns.
  bool spans_hosts = false;
  bool may_use_nccl = false;  ///< The back end cuda leaves large all-reduces to it.
};

/// The group makes the device current around every call, keeps the calls in order across streams,
/// and does all waiting, with a deadline. Before it destroys the back end, it waits for its work.
class GpuBackend : public Backend {
 public:
  /// Throws if queued work has failed. Polled by whichever thread waits, and once more when the
  /// work has ended. `call` is the oldest that had not finished.
  virtual void check_health(const CallInfo& call) = 0;

  /// A call whose kernel gave up, and so only seems to have finished.
  virtual std::optional<CallInfo> failed_call() const { return std::nullopt; }

  /// An all_to_all, but for this rank's own entry.
  void exchange_with_others(const CallInfo& call, std::span<const ConstBuffer> ins,
                            std::span<const Buffer> outs) {
    std::vector<Send> sends;
    std::vector<Recv> recvs;
    for (int peer = 0; peer < call.ranks; ++peer) {
      if (peer == call.rank) continue;
      sends.push_back({ins[peer], peer});
      recvs.push_back({outs[peer], peer});
    }
    exchange(call, sends, recvs);
  }

  /// A sub-group connects its GPUs anew, over its own host back end.
  std::unique_ptr<Backend> split(const CallInfo& /*call*/,
                                 const std::vector<int>& /*members*/) final {
    throw std::logic_error("only host back ends split");
  }
};

namespace cuda {
inline constexpr int kMostRanks = 16;  ///< The kernels' tables of peers are of fixed size.

/// Collective and blocking, as is the next. `call` holds the rank and the number of ranks.
std::unique_ptr<GpuBackend> connect(const CallInfo& call, const GpuPlacement& placement);
}  // namespace cuda

namespace nccl {
std::unique_ptr<GpuBackend> connect(const CallInfo& call, const GpuPlacement& placement);
}  // namespace nccl

}  // namespace weft::core
