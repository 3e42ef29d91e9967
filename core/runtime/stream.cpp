#include "weft/stream.h"

#include "core/host/thread_queue.h"

namespace weft {

void Event::synchronize() const {
  if (marker_) marker_->synchronize();
}

Stream::Stream(const std::string& name, std::chrono::milliseconds timeout)
    : queue_(core::make_thread_queue(name, timeout)) {}
Stream::Stream(std::unique_ptr<core::Queue> queue) : queue_(std::move(queue)) {}
Stream::Stream(Stream&& other) noexcept = default;
Stream& Stream::operator=(Stream&& other) noexcept = default;
Stream::~Stream() = default;

Device Stream::device() const { return queue_->device(); }

void* Stream::native() const { return queue_->native(); }

void Stream::enqueue(std::function<void()> task) { queue_->enqueue(std::move(task)); }

Event Stream::record() { return Event(queue_->record()); }

void Stream::wait(const Event& event) {
  if (event.marker_) queue_->wait(event.marker_);
}

void Stream::synchronize() { record().synchronize(); }

}  // namespace weft
