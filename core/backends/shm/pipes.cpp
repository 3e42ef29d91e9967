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

void Pipes::exchange(const CallInfo& call, std::span<const Send> sends,
                     std::span<const Recv> recvs) {
  team_.enter(call);
  std::vector<Transfer> transfers;
  transfers.reserve(sends.size() + recvs.size());
  for (const Send& send : sends) transfers.push_back({send.peer, true, send.buffer});
  for (const Recv& recv : recvs) transfers.push_back({recv.peer, false, recv.buffer});

  for (auto active = find_active(transfers); !active.empty(); active = find_active(transfers)) {
    const auto can_move = [this](const Transfer* transfer) { return ready_bytes(*transfer) > 0; };
    team_.wait(call, active.back()->peer,
               [&] { return std::any_of(active.begin(), active.end(), can_move); });
    for (Transfer* transfer : active) {
      if (!can_move(transfer)) continue;
      transfer->is_send ? push(call, *transfer) : pull(call, *transfer);
      team_.wake(transfer->peer);
    }
  }
}

std::vector<Pipes::Transfer*> Pipes::find_active(std::vector<Transfer>& transfers) {
  std::array<std::bitset<kMaxRanks>, 2> taken;
  std::vector<Transfer*> active;
  for (Transfer& transfer : transfers) {
    auto& peers = taken.at(transfer.is_send ? 1 : 0);
    if (transfer.is_done() || peers[transfer.peer]) continue;
    peers[transfer.peer] = true;
    active.push_back(&transfer);
  }
  return active;
}

std::size_t Pipes::ready_bytes(const Transfer& transfer) const {
  const Pipe& pipe = transfer.is_send ? team_.layout().pipe(team_.rank(), transfer.peer)
                                      : team_.layout().pipe(transfer.peer, team_.rank());
  const std::size_t held = pipe.written_bytes.load() - pipe.read_bytes.load();
  return transfer.is_send ? kRingBytes - held : held;
}

void Pipes::push(const CallInfo& call, Transfer& transfer) {
  Pipe& pipe = team_.layout().pipe(team_.rank(), transfer.peer);
  std::shared_ptr<std::byte>& ring = outgoing_[transfer.peer];
  if (!ring) {
    Arena& arena = *team_.setup().arena;
    pipe.place = arena.reserve(call, kRingBytes);
    arena.commit(call, pipe.place, kRingBytes);
    ring = arena.map(call, pipe.place, kRingBytes);
  }
  std::size_t room = ready_bytes(transfer);
  std::uint64_t position = pipe.written_bytes.load(std::memory_order_relaxed);
  if (!std::exchange(transfer.has_begun, true)) {
    const MessageHeader header{transfer.buffer.count, transfer.buffer.dtype};
    std::memcpy(ring.get() + position % kRingBytes, &header, sizeof(header));
    position += kCellBytes;
    room -= kCellBytes;
  }
  const std::size_t bytes =
      burst_bytes(position, room, transfer.buffer.bytes() - transfer.moved_bytes);
  kernels::copy(ring.get() + position % kRingBytes, transfer.next_byte(), bytes);
  transfer.moved_bytes += bytes;
  pipe.written_bytes.store(position + round_up(bytes, kCellBytes));
}

void Pipes::pull(const CallInfo& call, Transfer& transfer) {
  Pipe& pipe = team_.layout().pipe(transfer.peer, team_.rank());
  std::size_t held = ready_bytes(transfer);
  std::shared_ptr<std::byte>& ring = incoming_[transfer.peer];
  if (!ring) ring = team_.setup().arena->map(call, pipe.place, kRingBytes);
  std::uint64_t position = pipe.read_bytes.load(std::memory_order_relaxed);
  if (!std::exchange(transfer.has_begun, true)) {
    MessageHeader header{};
    std::memcpy(&header, ring.get() + position % kRingBytes, sizeof(header));
    if (header.count != transfer.buffer.count || header.dtype != transfer.buffer.dtype) {
      throw call_error(call, ErrorCode::kMismatch,
                       fmt::format("rank {} sent {} elements of {}, but rank {} expects {} of {}. "
                                   "Both ends of a message must agree.",
                                   transfer.peer, header.count, name_of(header.dtype), call.rank,
                                   transfer.buffer.count, name_of(transfer.buffer.dtype)));
    }
    position += kCellBytes;
    held -= kCellBytes;
  }
  const std::size_t bytes =
      burst_bytes(position, held, transfer.buffer.bytes() - transfer.moved_bytes);
  kernels::copy(transfer.next_byte(), ring.get() + position % kRingBytes, bytes);
  transfer.moved_bytes += bytes;
  pipe.read_bytes.store(position + round_up(bytes, kCellBytes));
}

}  // namespace weft::core::shm
