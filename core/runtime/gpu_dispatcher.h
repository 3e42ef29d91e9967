#pragma once

#include <functional>

#include "core/runtime/gpu_backend.h"
#include "core/runtime/workspace.h"
#include "weft/stream.h"

namespace weft::core {

enum class GpuBackendKind : std::uint8_t { kCuda, kNccl };

struct GpuChoice {
  GpuBackendKind kind = GpuBackendKind::kCuda;
  GpuPlacement placement;
};

/// The device side of a group: its back end, the order of its calls across streams, and the waits.
class GpuDispatcher {
 public:
  using Work = std::function<void(Workspace&, const CallInfo&)>;

  virtual ~GpuDispatcher() = default;

  virtual const GpuChoice& choice() const = 0;
  virtual Workspace& workspace() = 0;
  /// Told of a failure that a wait finds, on the thread that waits, and never after destruction.
  /// The listener returns the error to throw.
  virtual void on_failure(std::function<Error(const Error&)> listener) = 0;
  /// The call_key() of the oldest queued call that has not finished, or had not when the group
  /// failed; 0 if there is none. Any thread may call it, and it never waits.
  virtual std::uint64_t oldest_unfinished() = 0;

  /// Throws Error(kInvalidArgument) for a stream of another GPU.
  virtual void check_stream(Op op, const Stream& stream) const = 0;
  /// Queues `work` behind the earlier calls. Without a stream, it then waits for it.
  virtual void run(CallInfo call, Stream* stream, const Work& work) = 0;
  /// Any thread may call it.
  virtual void abort(const Error& error) noexcept = 0;
};

/// Collective and blocking. `host` joins the same ranks, and becomes the placement's.
std::unique_ptr<GpuDispatcher> connect_gpus(const CallInfo& call, GpuChoice choice,
                                            std::unique_ptr<Backend> host);

}  // namespace weft::core
