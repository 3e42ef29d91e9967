#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace weft::core::messages {

/// Tagged messages among a job's ranks, with the rules of MPI's. Nothing blocks, and any thread may
/// call.
class Wire {
 public:
  using Request = std::uintptr_t;
  static constexpr int kAnyRank = -1;

  virtual ~Wire() = default;

  virtual int rank() const = 0;
  virtual int ranks() const = 0;
  /// Whether all ranks have joined. Nothing may be sent or received before.
  virtual bool is_ready() = 0;
  /// The first of `count` tags that no other group of this rank receives on.
  virtual int reserve_tags(int count) = 0;

  virtual Request send(const void* data, int bytes, int rank, int tag) = 0;
  virtual Request receive(void* data, int capacity, int rank, int tag) = 0;
  /// Makes progress. True ends the request.
  virtual bool test(Request request) = 0;
  /// Ends a request early. If the wire may still touch `memory`, it is kept until the process ends.
  virtual void abandon(Request request, bool is_receive,
                       std::unique_ptr<std::byte[]> memory) noexcept = 0;
  /// Whether that rank's host acknowledges what was sent to it a while ago. Empty if unknown.
  virtual std::optional<bool> host_answers(int /*rank*/) { return std::nullopt; }
  /// From now on, the process does not count on the other ranks when it exits.
  virtual void note_failure() noexcept = 0;
};

}  // namespace weft::core::messages
