#include "core/backends/messages/exchanger.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "core/runtime/compute_state.h"
#include "core/runtime/interrupt.h"

namespace weft::core::messages {
namespace {

using namespace std::chrono_literals;

// A longer message is cut up, so that copying one piece overlaps the travel of another.
constexpr std::size_t kPieceBytes = std::size_t{256} << 10U;
// Shared among the queues. Several in a queue hide MPI's handshakes, and the copies.
constexpr std::size_t kPacketsInFlight = 16;

struct alignas(64) PacketHeader {
  CallHeader call;
  std::uint64_t count = 0;  ///< Of the whole message.
  DType dtype = DType::kUInt8;
};

Topic topic_of(const CallInfo& call) {
  return is_collective(call.op) ? Topic::kCollectives : Topic::kPointToPoint;
}

void check_header(const CallInfo& call, int peer, ConstBuffer expected,
                  const PacketHeader& header) {
  const CallInfo theirs = header.call.call();
  if (is_collective(call.op) &&
      (signature(theirs) != signature(call) || theirs.sequence != call.sequence)) {
    throw mismatch_error(call, peer, theirs);
  }
  if (header.count == expected.count && header.dtype == expected.dtype) return;
  throw call_error(call, ErrorCode::kMismatch,
                   fmt::format("rank {} sent {} bytes of {}, but rank {} expected {} bytes of {}. "
                               "Both ends must give the same type and count.",
                               peer, header.count * size_of(header.dtype), name_of(header.dtype),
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

void Exchanger::exchange(const CallInfo& call, std::span<const Send> sends,
                         std::span<const Recv> recvs) {
  pieces_.clear();
  queues_.clear();
  add_queues(recvs, true);
  add_queues(sends, false);
  try {
    if (!queues_.empty()) drain_queues(call);
  } catch (...) {
    pieces_.clear();  // Withdraws the receives, so that a late sender learns of the failure.
    throw;
  }
}

void Exchanger::drain_queues(const CallInfo& call) {
  const std::size_t window = std::max<std::size_t>(kPacketsInFlight / queues_.size(), 2);
  Clock::time_point last_move = Clock::now();
  while (true) {
    bool moved = false;
    int awaited = -1;
    for (PeerQueue& queue : queues_) {
      moved |= advance(call, queue, window);
      if (awaited < 0 && queue.done < queue.end) awaited = pieces_[queue.done].peer;
    }
    if (awaited < 0) return;
    check_interrupt(call);
    if (moved) {
      last_move = Clock::now();
      continue;
    }
    const auto waited = Clock::now() - last_move;
    if (waited > 1ms) watcher_.check(call, awaited, waited);
    rest(call, waited);
  }
}

void Exchanger::expect_rate(double bytes_per_s) {
  // Each poll costs the GEMM a context switch; the sockets' buffers keep the link busy in between.
  const std::chrono::microseconds half_a_piece(
      static_cast<std::int64_t>(1e6 * kPieceBytes / 2 / bytes_per_s));
  constexpr auto kShortestSleep = 50us;  // Linux's default timer slack.
  constexpr auto kLongestSleep = 500us;  // It delays each of MPI's handshakes.
  sleep_ = std::clamp(half_a_piece, kShortestSleep, kLongestSleep);
}

template <typename Message>
void Exchanger::add_queues(std::span<const Message> messages, bool receives) {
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
    if (i == first || pieces_[i].peer != pieces_[i - 1].peer)
      queues_.push_back({receives, i, i, i});
    ++queues_.back().end;
  }
}

bool Exchanger::advance(const CallInfo& call, PeerQueue& queue, std::size_t window) {
  bool moved = false;
  if (queue.done < queue.posted && pieces_[queue.done].packet->is_done()) {
    Piece& piece = pieces_[queue.done++];
    if (queue.receives) {
      check_header(call, piece.peer, piece.message, piece.packet->read<PacketHeader>());
      std::copy_n(piece.packet->data() + sizeof(PacketHeader),
                  piece_bytes(piece.message, piece.offset),
                  piece_data(piece.message, piece.offset));
    }
    spare_.push_back(std::move(piece.packet));
    moved = true;
  }
  for (; queue.posted < std::min(queue.end, queue.done + window); moved = true) {
    post(call, pieces_[queue.posted++], queue.receives);
  }
  return moved;
}

void Exchanger::post(const CallInfo& call, Piece& piece, bool receives) {
  if (spare_.empty()) {
    piece.packet = std::make_unique<Packet>(*routes_.wire, sizeof(PacketHeader) + kPieceBytes);
  } else {
    piece.packet = std::move(spare_.back());
    spare_.pop_back();
  }
  const Address& peer = routes_.members[piece.peer];
  if (receives) {
    piece.packet->receive(peer.wire_rank, routes_.own().tag(topic_of(call)));
    return;
  }
  const std::size_t bytes = piece_bytes(piece.message, piece.offset);
  piece.packet->write(PacketHeader{CallHeader::of(call), piece.message.count, piece.message.dtype});
  std::copy_n(piece_data(piece.message, piece.offset), bytes,
              piece.packet->data() + sizeof(PacketHeader));
  piece.packet->send(sizeof(PacketHeader) + bytes, peer.wire_rank, peer.tag(topic_of(call)));
}

// MPI moves data only while it is polled, so no wait may sleep for long.
void Exchanger::rest(const CallInfo& call, Clock::duration waited) const {
  if (waited < 10us) return;
  if (waited > 20ms) {
    std::this_thread::sleep_for(500us);
  } else if (call.beside_compute == nullptr || !call.beside_compute->sleep_while_busy(sleep_)) {
    std::this_thread::yield();
  }
}

}  // namespace weft::core::messages
