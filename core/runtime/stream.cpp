#include "weft/stream.h"

#include "core/host/thread_queue.h"

namespace weft {

void Event::synchronize() const { wait_for(core::kEndlessPatience); }

bool Event::wait_for(std::chrono::nanoseconds patience) const {
  return !marker_ || marker_->wait_for(std::min(patience, core::kEndlessPatience));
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

void Stream::on_finish(std::function<void(std::exception_ptr)> callback) {
  queue_->on_finish(std::move(callback));
}

Event Stream::record() { return Event(queue_->record()); }

void Stream::wait(const Event& event) {
  if (event.marker_) queue_->wait(event.marker_);
}

void Stream::synchronize() { record().synchronize(); }

}  // namespace weft
