#pragma once

#include <cstring>
#include <optional>
#include <utility>

#include "core/backends/messages/wire.h"

namespace weft::core::messages {

/// Memory for one message at a time. A wire cannot take back a message that has begun to move, so
/// it never sees a caller's buffer: only packets, which outlive the call if they must.
class Packet {
 public:
  Packet(Wire& wire, std::size_t capacity)
      : wire_(wire), capacity_(capacity), memory_(new std::byte[capacity]) {}
  Packet(const Packet&) = delete;
  Packet& operator=(const Packet&) = delete;

  ~Packet() {
    if (request_) wire_.abandon(*request_, is_receive_, std::move(memory_));
  }

  std::byte* data() const { return memory_.get(); }

  template <typename Head>
  void write(const Head& head) {
    std::memcpy(data(), &head, sizeof(head));
  }
  template <typename Head>
  Head read() const {
    Head head;
    std::memcpy(&head, data(), sizeof(head));
    return head;
  }

  void send(std::size_t bytes, int rank, int tag) {
    request_ = wire_.send(data(), static_cast<int>(bytes), rank, tag);
    is_receive_ = false;
  }
  void receive(int rank, int tag) {
    request_ = wire_.receive(data(), static_cast<int>(capacity_), rank, tag);
    is_receive_ = true;
  }

  bool is_done() {
    // A request that throws has ended too.
    const auto request = std::exchange(request_, std::nullopt);
    if (request && !wire_.test(*request)) request_ = request;
    return !request_;
  }

 private:
  Wire& wire_;
  std::size_t capacity_;
  std::unique_ptr<std::byte[]> memory_;
  std::optional<Wire::Request> request_;
  bool is_receive_ = false;
};

}  // namespace weft::core::messages
