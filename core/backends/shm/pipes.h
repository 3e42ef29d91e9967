#pragma once

#include <span>

#include "core/backends/shm/team.h"

namespace weft::core::shm {

/// One rank's messages. Each is a header and its bytes, streamed through the ring of its two ranks,
/// so a send ends without its receive if the ring has room for it.
class Pipes {
 public:
  explicit Pipes(Team& team) : team_(team), outgoing_(team.ranks()), incoming_(team.ranks()) {}

  /// See Backend::exchange.
  void exchange(const CallInfo& call, std::span<const Send> sends, std::span<const Recv> recvs);

 private:
  /// One message on its way.
  struct Transfer {
    int peer = 0;
    bool is_send = false;
    ConstBuffer buffer;
    bool has_begun = false;
    std::size_t moved_bytes = 0;

    /// Only a receive writes there.
    std::byte* next_byte() const {
      return static_cast<std::byte*>(const_cast<void*>(buffer.data)) + moved_bytes;
    }
    bool is_done() const { return has_begun && moved_bytes == buffer.bytes(); }
  };

  /// Of each peer and direction, the first that is not done.
  static std::vector<Transfer*> find_active(std::vector<Transfer>& transfers);
  /// How much could be written or read now.
  std::size_t ready_bytes(const Transfer& transfer) const;
  void push(const CallInfo& call, Transfer& transfer);
  void pull(const CallInfo& call, Transfer& transfer);

  Team& team_;
  std::vector<std::shared_ptr<std::byte>> outgoing_;  // The rings, by peer.
  std::vector<std::shared_ptr<std::byte>> incoming_;
};

}  // namespace weft::core::shm
