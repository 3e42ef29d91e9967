#include "core/cuda/gpu_queue.h"

#include <algorithm>

namespace weft::core::cuda {
namespace {

struct GpuMarker final : Marker {
  bool wait_for(std::chrono::nanoseconds patience) override {
    if (is_captured) {
      throw Error(ErrorCode::kInvalidArgument,
                  "cannot wait for work that was captured into a graph. End the capture, launch "
                  "the graph, and wait for its stream.");
    }
    const DeviceGuard guard(gpu);
    return cuda::wait_for(event.get(), monitors, patience, progress);
  }

  int gpu = 0;
  OwnedEvent event;
  bool is_captured = false;
  Monitors monitors;
  Progress progress;
};

}  // namespace

GpuQueue::~GpuQueue() {
  try {
    if (capture_of(stream_.get()) == 0) GpuQueue::record()->wait_for(kEndlessPatience);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The communicator keeps the failure.
  }
}

void GpuQueue::check_thread() const {
  if (stream_.get() != cudaStreamPerThread || borrower_ == std::this_thread::get_id()) return;
  throw Error(ErrorCode::kInvalidArgument,
              "this stream is another thread's cudaStreamPerThread. Use it on the thread that "
              "borrowed it, or borrow a stream from cudaStreamCreate.");
}

void GpuQueue::watch(const std::shared_ptr<Monitor>& monitor) {
  const std::lock_guard lock(mutex_);
  if (std::find(monitors_.begin(), monitors_.end(), monitor) != monitors_.end()) return;
  std::erase_if(monitors_, [](const auto& known) { return known->is_spent(); });
  monitors_.push_back(monitor);
}

void GpuQueue::enqueue(std::function<void()> /*task*/) {
  throw Error(ErrorCode::kInvalidArgument,
              "a CUDA stream takes no host tasks. Launch your work on its native() stream.");
}

std::shared_ptr<Marker> GpuQueue::record() {
  check_thread();
  const DeviceGuard guard(gpu_);
  auto marker = std::make_shared<GpuMarker>();
  marker->gpu = gpu_;
  marker->event = make_event();
  marker->is_captured = capture_of(stream_.get()) != 0;
  check(cudaEventRecord(marker->event.get(), stream_.get()), "cudaEventRecord");
  const std::lock_guard lock(mutex_);
  marker->monitors = monitors_;
  return marker;
}

void GpuQueue::wait(const std::shared_ptr<Marker>& marker) {
  const auto* const on_gpu = dynamic_cast<const GpuMarker*>(marker.get());
  if (on_gpu == nullptr) {
    throw Error(ErrorCode::kInvalidArgument,
                "a CUDA stream cannot wait for a host stream. Synchronize that event first.");
  }
  check_thread();
  const DeviceGuard guard(gpu_);
  check(cudaStreamWaitEvent(stream_.get(), on_gpu->event.get(), 0), "cudaStreamWaitEvent");
  for (const auto& monitor : on_gpu->monitors) watch(monitor);
}

}  // namespace weft::core::cuda
