#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <string>

#include "weft/buffer.h"

namespace weft {

namespace core {
class Marker;
class Queue;
}  // namespace core

/// A point in a stream. One that was never recorded counts as reached.
class Event {
 public:
  Event() = default;

  /// Blocks until the work before it has finished. Throws that work's error.
  void synchronize() const;
  /// The same, but returns false if that work has not finished after `patience`. It then goes on.
  bool wait_for(std::chrono::nanoseconds patience) const;
  /// Whether the work before it has finished. It does not wait, and throws that work's error.
  bool query() const { return wait_for({}); }

 private:
  friend class Stream;

  explicit Event(std::shared_ptr<core::Marker> marker) : marker_(std::move(marker)) {}

  std::shared_ptr<core::Marker> marker_;
};

/// Work that runs in order, beside the caller. After a failure the rest of the queue is dropped,
/// and the error comes from every later synchronize(). The destructor waits for the queue.
class Stream {
 public:
  /// A host stream: one thread, which profilers show under `name`. Waiting for it fails once it has
  /// finished nothing for `timeout`.
  explicit Stream(const std::string& name = "stream",
                  std::chrono::milliseconds timeout = std::chrono::minutes(30));
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;
  ~Stream();

  Device device() const;
  /// The cudaStream_t of a CUDA stream; null on the host.
  void* native() const;

  /// Queues the caller's own work. Host streams only.
  void enqueue(std::function<void()> task);
  /// Calls `callback` on the stream's thread once the work before it has finished, failed or been
  /// dropped: with null, or with the stream's error. It is how to complete a future. Events that
  /// were recorded earlier have been reached by then. Host streams only.
  void on_finish(std::function<void(std::exception_ptr)> callback);
  Event record();
  /// Later work on this stream waits for `event`; the caller does not. A CUDA stream cannot wait
  /// for a host stream.
  void wait(const Event& event);
  void synchronize();

  /// For weft itself: nothing in weft::core is public.
  explicit Stream(std::unique_ptr<core::Queue> queue);
  core::Queue& queue() const { return *queue_; }

 private:
  std::unique_ptr<core::Queue> queue_;
};

}  // namespace weft
