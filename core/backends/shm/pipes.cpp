#include "core/backends/shm/pipes.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <cstring>

#include "kernels/host/copy.h"

namespace weft::core::shm {
namespace {

// The reader starts on one burst while the writer is at the next.
constexpr std::size_t kBurstBytes = std::size_t{64} << 10U;
// Headers and messages take whole cells, so a header never wraps round the ring.
constexpr std::size_t kCellBytes = 64;

struct MessageHeader {
  std::uint64_t count;
  DType dtype;
};

std::size_t burst_bytes(std::uint64_t position, std::size_t ready_bytes, std::size_t left_bytes) {
  return std::min({kBurstBytes, kRingBytes - position % kRingBytes, ready_bytes, left_bytes});
}

}  // namespace

void Pipes::exchange(const Call& call, std::span<const Send> sends, std::span<const Recv> recvs) {
  team_.enter(call);
  std::vector<Transit> transits;
  transits.reserve(sends.size() + recvs.size());
  for (const Send& send : sends) transits.push_back({send.peer, true, send.buffer});
  for (const Recv& recv : recvs) transits.push_back({recv.peer, false, recv.buffer});

  for (auto active = find_active(transits); !active.empty(); active = find_active(transits)) {
    const auto can_move = [this](const Transit* transit) { return ready_bytes(*transit) > 0; };
    team_.wait(call, active.back()->peer,
               [&] { return std::any_of(active.begin(), active.end(), can_move); });
    for (Transit* transit : active) {
      if (!can_move(transit)) continue;
      transit->is_send ? push(call, *transit) : pull(call, *transit);
      team_.wake(transit->peer);
    }
  }
}

std::vector<Pipes::Transit*> Pipes::find_active(std::vector<Transit>& transits) {
  std::array<std::bitset<kMaxRanks>, 2> taken;
  std::vector<Transit*> active;
  for (Transit& transit : transits) {
    auto& peers = taken.at(transit.is_send ? 1 : 0);
    if (transit.is_done() || peers[transit.peer]) continue;
    peers[transit.peer] = true;
    active.push_back(&transit);
  }
  return active;
}

std::size_t Pipes::ready_bytes(const Transit& transit) const {
  const Pipe& pipe = transit.is_send ? team_.layout().pipe(team_.rank(), transit.peer)
                                     : team_.layout().pipe(transit.peer, team_.rank());
  const std::size_t held = pipe.written_bytes.load() - pipe.read_bytes.load();
  return transit.is_send ? kRingBytes - held : held;
}

void Pipes::push(const Call& call, Transit& transit) {
  Pipe& pipe = team_.layout().pipe(team_.rank(), transit.peer);
  std::shared_ptr<std::byte>& ring = outgoing_[transit.peer];
  if (!ring) {
    Arena& arena = *team_.seating().arena;
    pipe.place = arena.reserve(call, kRingBytes);
    arena.commit(call, pipe.place, kRingBytes);
    ring = arena.map(call, pipe.place, kRingBytes);
  }
  std::size_t room = ready_bytes(transit);
  std::uint64_t position = pipe.written_bytes.load(std::memory_order_relaxed);
  if (!std::exchange(transit.has_begun, true)) {
    const MessageHeader header{transit.buffer.count, transit.buffer.dtype};
    std::memcpy(ring.get() + position % kRingBytes, &header, sizeof(header));
    position += kCellBytes;
    room -= kCellBytes;
  }
  const std::size_t bytes =
      burst_bytes(position, room, transit.buffer.bytes() - transit.moved_bytes);
  kernels::copy(ring.get() + position % kRingBytes, transit.next_byte(), bytes);
  transit.moved_bytes += bytes;
  pipe.written_bytes.store(position + round_up(bytes, kCellBytes));
}

void Pipes::pull(const Call& call, Transit& transit) {
  Pipe& pipe = team_.layout().pipe(transit.peer, team_.rank());
  std::size_t held = ready_bytes(transit);
  std::shared_ptr<std::byte>& ring = incoming_[transit.peer];
  if (!ring) ring = team_.seating().arena->map(call, pipe.place, kRingBytes);
  std::uint64_t position = pipe.read_bytes.load(std::memory_order_relaxed);
  if (!std::exchange(transit.has_begun, true)) {
    MessageHeader header{};
    std::memcpy(&header, ring.get() + position % kRingBytes, sizeof(header));
    if (header.count != transit.buffer.count || header.dtype != transit.buffer.dtype) {
      throw call_error(call, ErrorCode::kMismatch,
                       fmt::format("rank {} sent {} elements of {}, but rank {} expects {} of {}. "
                                   "Both ends of a message must agree.",
                                   transit.peer, header.count, name_of(header.dtype), call.rank,
                                   transit.buffer.count, name_of(transit.buffer.dtype)));
    }
    position += kCellBytes;
    held -= kCellBytes;
  }
  const std::size_t bytes =
      burst_bytes(position, held, transit.buffer.bytes() - transit.moved_bytes);
  kernels::copy(transit.next_byte(), ring.get() + position % kRingBytes, bytes);
  transit.moved_bytes += bytes;
  pipe.read_bytes.store(position + round_up(bytes, kCellBytes));
}

}  // namespace weft::core::shm
