#pragma once

#include <thread>

#include "core/cuda/monitor.h"
#include "core/runtime/queue.h"

namespace weft::core::cuda {

/// The queue of a CUDA stream. Waiting for it watches every group that has queued work there.
class GpuQueue final : public Queue {
 public:
  GpuQueue(OwnedStream stream, const std::shared_ptr<Monitor>& monitor)
      : stream_(std::move(stream)), gpu_(monitor->device()), monitors_{monitor} {}
  GpuQueue(const GpuQueue&) = delete;
  GpuQueue& operator=(const GpuQueue&) = delete;
  ~GpuQueue() override;

  int gpu() const { return gpu_; }
  /// cudaStreamPerThread means another stream on each thread.
  void check_thread() const;
  void watch(const std::shared_ptr<Monitor>& monitor);

  Device device() const override { return Device::kCuda; }
  void* native() const override { return stream_.get(); }
  void enqueue(std::function<void()> task) override;
  void on_finish(std::function<void(std::exception_ptr)> /*callback*/) override { enqueue({}); }
  std::shared_ptr<Marker> record() override;
  void wait(const std::shared_ptr<Marker>& marker) override;

 private:
  OwnedStream stream_;
  int gpu_;
  std::thread::id borrower_ = std::this_thread::get_id();
  std::mutex mutex_;
  Monitors monitors_;
};

}  // namespace weft::core::cuda
