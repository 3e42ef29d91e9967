#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>

#include "weft/buffer.h"

namespace weft::core {

/// A wait's own deadline ends it before this.
inline constexpr std::chrono::nanoseconds kEndlessPatience = std::chrono::years(100);

/// What an Event holds.
class Marker {
 public:
  virtual ~Marker() = default;
  virtual bool wait_for(std::chrono::nanoseconds patience) = 0;
};

/// What a Stream holds; weft/stream.h has the contract.
class Queue {
 public:
  virtual ~Queue() = default;
  virtual Device device() const = 0;
  virtual void* native() const = 0;
  virtual void enqueue(std::function<void()> task) = 0;
  virtual void on_finish(std::function<void(std::exception_ptr)> callback) = 0;
  virtual std::shared_ptr<Marker> record() = 0;
  virtual void wait(const std::shared_ptr<Marker>& marker) = 0;
};

}  // namespace weft::core
