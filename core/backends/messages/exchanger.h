#pragma once

#include <span>

#include "core/backends/messages/fault_watcher.h"
#include "weft/point_to_point.h"

namespace weft::core::messages {

/// Moves a group's messages. Each travels as one or more packets, and each packet says which call
/// and message it belongs to, so nothing reaches a buffer that was meant for another.
class Exchanger {
 public:
  explicit Exchanger(Routes routes) : routes_(std::move(routes)), watcher_(routes_) {}

  const Routes& routes() const { return routes_; }
  int rank() const { return routes_.rank; }
  int ranks() const { return routes_.ranks(); }
  /// The rank `distance` places on, for a distance of -ranks() or more.
  int neighbour(int distance) const { return (rank() + distance + ranks()) % ranks(); }

  /// As Backend::exchange. Empty messages travel too.
  void exchange(const CallInfo& call, std::span<const Send> sends, std::span<const Recv> recvs);
  void abort(const Error& error) noexcept { watcher_.fail(error); }
  void check_peers(const CallInfo& call) { watcher_.check(call, rank(), {}); }
  /// Sets how long a wait beside compute sleeps between polls.
  void expect_rate(double bytes_per_s);

 private:
  /// One packet's share of a message.
  struct Piece {
    int peer = 0;
    ConstBuffer message;
    std::size_t offset = 0;
    std::unique_ptr<Packet> packet;
  };

  /// The pieces that go to one peer, or come from it. Those from `done` to `posted` are on the
  /// wire.
  struct PeerQueue {
    bool receives = false;
    std::size_t done = 0;
    std::size_t posted = 0;
    std::size_t end = 0;
  };

  template <typename Message>
  void add_queues(std::span<const Message> messages, bool receives);
  void drain_queues(const CallInfo& call);
  bool advance(const CallInfo& call, PeerQueue& queue, std::size_t window);
  void post(const CallInfo& call, Piece& piece, bool receives);
  void rest(const CallInfo& call, Clock::duration waited) const;

  Routes routes_;
  FaultWatcher watcher_;
  std::chrono::microseconds sleep_{50};
  std::vector<Piece> pieces_;
  std::vector<PeerQueue> queues_;
  std::vector<std::unique_ptr<Packet>> spare_;
};

}  // namespace weft::core::messages
