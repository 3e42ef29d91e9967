#include "core/backends/mpi/courier.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "core/interrupt.h"

namespace weft::core::mpi {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kPieceBytes = std::size_t{256} << 10U;
// Shared among the lanes. Several in a lane hide MPI's handshakes, and the copies.
constexpr std::size_t kParcelsInFlight = 16;

struct alignas(64) Label {
  Stamp call;
  std::uint64_t count = 0;  ///< Of the whole message.
  DType dtype = DType::kUInt8;
};

Topic topic_of(const Call& call) {
  return is_collective(call.op) ? Topic::kCollectives : Topic::kPointToPoint;
}

void check_label(const Call& call, int peer, ConstBuffer expected, const Label& label) {
  const Call theirs = label.call.call();
  if (is_collective(call.op) &&
      (signature(theirs) != signature(call) || theirs.sequence != call.sequence)) {
    throw mismatch_error(call, peer, theirs);
  }
  if (label.count == expected.count && label.dtype == expected.dtype) return;
  throw call_error(call, ErrorCode::kMismatch,
                   fmt::format("rank {} sent {} bytes of {}, but rank {} expected {} bytes of {}. "
                               "Both ends must give the same type and count.",
                               peer, label.count * size_of(label.dtype), name_of(label.dtype),
                               call.rank, expected.bytes(), name_of(expected.dtype)));
}

std::size_t piece_bytes(ConstBuffer message, std::size_t offset) {
  return std::min(kPieceBytes, message.bytes() - offset);
}

// Only the pieces of a Recv, whose buffer is not const, are written to.
std::byte* piece_data(ConstBuffer message, std::size_t offset) {
  return static_cast<std::byte*>(const_cast<void*>(message.data)) + offset;
}

}  // namespace

void Courier::exchange(const Call& call, std::span<const Send> sends, std::span<const Recv> recvs) {
  pieces_.clear();
  lanes_.clear();
  add_lanes(recvs, true);
  add_lanes(sends, false);
  try {
    if (!lanes_.empty()) drain_lanes(call);
  } catch (...) {
    pieces_.clear();  // Withdraws the receives, so that a late sender learns of the failure.
    throw;
  }
}

void Courier::drain_lanes(const Call& call) {
  const std::size_t window = std::max<std::size_t>(kParcelsInFlight / lanes_.size(), 2);
  Clock::time_point last_move = Clock::now();
  while (true) {
    bool moved = false;
    int awaited = -1;
    for (Lane& lane : lanes_) {
      moved |= advance(call, lane, window);
      if (awaited < 0 && lane.done < lane.end) awaited = pieces_[lane.done].peer;
    }
    if (awaited < 0) return;
    check_interrupt(call);
    if (moved) {
      last_move = Clock::now();
      continue;
    }
    const auto waited = Clock::now() - last_move;
    if (waited > 1ms) watch_.check(call, awaited, waited);
    rest(call, waited);
  }
}

void Courier::expect_rate(double bytes_per_s) {
  // Each poll costs the GEMM a context switch; the sockets' buffers keep the link busy in between.
  const std::chrono::microseconds half_a_piece(
      static_cast<std::int64_t>(1e6 * kPieceBytes / 2 / bytes_per_s));
  nap_ = std::clamp(half_a_piece, 50us, 500us);
}

template <typename Message>
void Courier::add_lanes(std::span<const Message> messages, bool receives) {
  const std::size_t first = pieces_.size();
  for (const Message& message : messages) {
    for (std::size_t at = 0; at == 0 || at < message.buffer.bytes(); at += kPieceBytes) {
      pieces_.push_back({message.peer, message.buffer, at, nullptr});
    }
  }
  // Each rank starts with a different peer.
  const auto turn = [&](const Piece& piece) {
    return ((receives ? piece.peer - rank() : rank() - piece.peer) + ranks()) % ranks();
  };
  if (messages.size() > 1) {
    std::stable_sort(pieces_.begin() + static_cast<std::ptrdiff_t>(first), pieces_.end(),
                     [&](const Piece& a, const Piece& b) { return turn(a) < turn(b); });
  }
  for (std::size_t i = first; i < pieces_.size(); ++i) {
    if (i == first || pieces_[i].peer != pieces_[i - 1].peer) lanes_.push_back({receives, i, i, i});
    ++lanes_.back().end;
  }
}

bool Courier::advance(const Call& call, Lane& lane, std::size_t window) {
  bool moved = false;
  if (lane.done < lane.posted && pieces_[lane.done].parcel->is_done()) {
    Piece& piece = pieces_[lane.done++];
    if (lane.receives) {
      check_label(call, piece.peer, piece.message, piece.parcel->read<Label>());
      std::copy_n(piece.parcel->data() + sizeof(Label), piece_bytes(piece.message, piece.offset),
                  piece_data(piece.message, piece.offset));
    }
    spare_.push_back(std::move(piece.parcel));
    moved = true;
  }
  for (; lane.posted < std::min(lane.end, lane.done + window); moved = true) {
    post(call, pieces_[lane.posted++], lane.receives);
  }
  return moved;
}

void Courier::post(const Call& call, Piece& piece, bool receives) {
  if (spare_.empty()) {
    piece.parcel = std::make_unique<Parcel>(*roster_.wire, sizeof(Label) + kPieceBytes);
  } else {
    piece.parcel = std::move(spare_.back());
    spare_.pop_back();
  }
  const Address& peer = roster_.members[piece.peer];
  if (receives) {
    piece.parcel->receive(peer.wire_rank, roster_.own().tag(topic_of(call)));
    return;
  }
  const std::size_t bytes = piece_bytes(piece.message, piece.offset);
  piece.parcel->write(Label{Stamp::of(call), piece.message.count, piece.message.dtype});
  std::copy_n(piece_data(piece.message, piece.offset), bytes, piece.parcel->data() + sizeof(Label));
  piece.parcel->send(sizeof(Label) + bytes, peer.wire_rank, peer.tag(topic_of(call)));
}

// MPI moves data only while it is polled, so no wait may sleep for long.
void Courier::rest(const Call& call, Clock::duration waited) const {
  if (waited < 10us) return;
  if (waited > 20ms) {
    std::this_thread::sleep_for(500us);
  } else if (call.beside_compute) {
    std::this_thread::sleep_for(nap_);
  } else {
    std::this_thread::yield();
  }
}

}  // namespace weft::core::mpi
