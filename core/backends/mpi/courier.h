#pragma once

#include <span>

#include "core/backends/mpi/watch.h"
#include "weft/point_to_point.h"

namespace weft::core::mpi {

/// Moves a group's messages. Each travels as one or more parcels, and each parcel says which call
/// and message it belongs to, so nothing reaches a buffer that was meant for another.
class Courier {
 public:
  explicit Courier(Roster roster) : roster_(std::move(roster)), watch_(roster_) {}

  const Roster& roster() const { return roster_; }
  int rank() const { return roster_.rank; }
  int ranks() const { return roster_.ranks(); }
  /// The rank `distance` places on, for a distance of -ranks() or more.
  int neighbour(int distance) const { return (rank() + distance + ranks()) % ranks(); }

  /// As Backend::exchange. Empty messages travel too.
  void exchange(const Call& call, std::span<const Send> sends, std::span<const Recv> recvs);
  void abort(const Error& error) noexcept { watch_.fail(error); }
  void check_peers(const Call& call) { watch_.check(call, rank(), {}); }
  /// Sets how long a wait beside compute sleeps between polls.
  void expect_rate(double bytes_per_s);

 private:
  /// One parcel's share of a message.
  struct Piece {
    int peer = 0;
    ConstBuffer message;
    std::size_t offset = 0;
    std::unique_ptr<Parcel> parcel;
  };

  /// The pieces that go to one peer, or come from it. Those from `done` to `posted` are with MPI.
  struct Lane {
    bool receives = false;
    std::size_t done = 0;
    std::size_t posted = 0;
    std::size_t end = 0;
  };

  template <typename Message>
  void add_lanes(std::span<const Message> messages, bool receives);
  void drain_lanes(const Call& call);
  bool advance(const Call& call, Lane& lane, std::size_t window);
  void post(const Call& call, Piece& piece, bool receives);
  void rest(const Call& call, Clock::duration waited) const;

  Roster roster_;
  Watch watch_;
  std::chrono::microseconds nap_{50};
  std::vector<Piece> pieces_;
  std::vector<Lane> lanes_;
  std::vector<std::unique_ptr<Parcel>> spare_;
};

}  // namespace weft::core::mpi
