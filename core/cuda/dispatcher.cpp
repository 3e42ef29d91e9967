#include "core/cuda/dispatcher.h"

#include <fmt/format.h>

#include "core/cuda/gpu_queue.h"
#include "core/runtime/arguments.h"

namespace weft::core {
namespace cuda {

Dispatcher::Dispatcher(const CallInfo& call, const GpuChoice& choice, std::unique_ptr<Backend> host,
                       std::unique_ptr<GpuBackend> backend)
    : choice_(choice),
      host_(std::move(host)),
      monitor_(std::make_shared<Monitor>(call, choice.placement, *backend)),
      workspace_(std::make_unique<Workspace>(std::move(backend))) {
  register_monitor(monitor_);
}

Dispatcher::~Dispatcher() {
  monitor_->on_failure(nullptr);
  std::optional<DeviceGuard> guard;
  try {
    guard.emplace(choice_.placement.device);
    if (eager_.event) wait_for(eager_.event.get(), {monitor_});
  } catch (const Error& error) {
    monitor_->abort(error);
  }
  monitor_->close();
  workspace_.reset();
}

void Dispatcher::check_stream(Op op, const Stream& stream) const {
  const auto& queue = dynamic_cast<const GpuQueue&>(stream.queue());
  queue.check_thread();
  const int gpu = queue.gpu();
  if (gpu == choice_.placement.device) return;
  refuse(op, fmt::format("the stream is on GPU {}, but the communicator is on GPU {}. Use a "
                         "stream that was made for it.",
                         gpu, choice_.placement.device));
}

void Dispatcher::run(CallInfo call, Stream* stream, const Work& work) {
  const DeviceGuard guard(choice_.placement.device);
  if (is_collective(call.op)) host_->announce(call);
  call.stream = own_stream_.get();
  if (stream == nullptr) {
    // Like cudaMemcpy, a blocking call sees what was queued on the default stream.
    order_streams(cudaStreamLegacy, own_stream_.get(), handoff_.get());
    queue(call, work);
    wait_for(eager_.event.get(), {monitor_});
    return;
  }
  static_cast<GpuQueue&>(stream->queue()).watch(monitor_);
  if (stream->native() != cudaStreamPerThread) {
    call.stream = stream->native();
    queue(call, work);
    return;
  }
  // NCCL may launch from a thread of its own, where this handle means another stream.
  order_streams(cudaStreamPerThread, own_stream_.get(), handoff_.get());
  queue(call, work);
  order_streams(own_stream_.get(), cudaStreamPerThread, handoff_.get());
}

// An event from outside a capture would break it, and one from inside would draw another stream in.
// So calls are chained within each capture, and apart from that, outside all captures. A stream's
// handle may be reused, so even the same one waits.
void Dispatcher::queue(const CallInfo& call, const Work& work) {
  const std::uint64_t capture = capture_of(stream_of(call));
  Tail& tail = capture == 0 ? eager_ : captured_;
  if (tail.event && tail.capture == capture) {
    check(cudaStreamWaitEvent(stream_of(call), tail.event.get(), 0), "cudaStreamWaitEvent");
  }
  work(*workspace_, call);
  tail.capture = capture;
  if (capture == 0) {
    tail.event = monitor_->record(call);
  } else {
    monitor_->note_captured(call);
    check(cudaEventRecord(tail.event.get(), stream_of(call)), "cudaEventRecord");
  }
}

}  // namespace cuda

std::unique_ptr<GpuDispatcher> connect_gpus(const CallInfo& call, GpuChoice choice,
                                            std::unique_ptr<Backend> host) {
  choice.placement.host = host.get();
  try {
    const cuda::DeviceGuard guard(choice.placement.device);
    auto backend = choice.kind == GpuBackendKind::kCuda ? cuda::connect(call, choice.placement)
                                                        : nccl::connect(call, choice.placement);
    return std::make_unique<cuda::Dispatcher>(call, choice, std::move(host), std::move(backend));
  } catch (const Error& error) {
    if (host) host->abort(error);
    throw;
  }
}

}  // namespace weft::core
