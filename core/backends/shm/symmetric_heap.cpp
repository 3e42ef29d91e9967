#include "core/backends/shm/symmetric_heap.h"

#include <algorithm>

#include "kernels/host/copy.h"

namespace weft::core::shm {

std::shared_ptr<SymmetricRegion> SymmetricHeap::allocate(const CallInfo& call, std::size_t bytes) {
  const std::shared_ptr<Arena> arena = team_.setup().arena;
  const std::size_t stride = round_up(std::max<std::size_t>(bytes, 1), kPageBytes);
  const std::size_t total = stride * team_.ranks();
  Steps steps(team_, steps_, call);
  steps.show<std::uint64_t>(team_.rank() == 0 ? arena->reserve(call, total) : 0);
  const auto place = steps.shown<std::uint64_t>(0);
  const std::uint64_t own_place = place + stride * team_.rank();

  const std::shared_ptr<std::byte> memory = arena->map(call, place, total);
  std::shared_ptr<SymmetricRegion> region(
      new SymmetricRegion{.bytes = bytes},
      [arena, memory = memory, own_place, stride](auto* unused) mutable {
        arena->release(own_place, stride);
        memory.reset();  // Weak pointers would keep this deleter, and so the mapping, alive.
        delete unused;
      });
  for (int rank = 0; rank < team_.ranks(); ++rank) {
    region->bases.push_back(memory.get() + stride * rank);
  }
  // Each rank commits its own part, which puts it on its own NUMA node; in turn, so that each sees
  // how much memory the others have left it.
  for (int turn = 0; turn < team_.ranks(); ++turn) {
    if (turn == team_.rank()) arena->commit(call, own_place, stride);
    steps.step();
  }

  std::erase_if(known_, [](const KnownRegion& known) { return known.region.expired(); });
  known_.push_back({place, memory.get(), total, region});
  return region;
}

void SymmetricHeap::signal(const CallInfo& /*call*/, int peer, int channel) {
  team_.layout().signals(team_.rank(), peer).sent.at(channel).fetch_add(1);
  team_.wake(peer);
}

void SymmetricHeap::wait(const CallInfo& call, int peer, int channel) {
  const auto& sent = team_.layout().signals(peer, team_.rank()).sent.at(channel);
  std::uint32_t& received = received_[peer].at(channel);
  team_.enter(call);
  team_.wait(call, peer, [&] { return sent.load() != received; });
  ++received;
}

void SymmetricHeap::copy(const CallInfo& call, int sender, const Move& move) {
  if (move.bytes == 0) return;
  const std::int64_t arrival_ns = link_.is_on() ? link_.book(sender, move.bytes) : 0;
  kernels::copy(move.to, move.from, move.bytes);
  if (link_.is_on()) link_.sleep_until(call, arrival_ns);
}

std::optional<std::uint64_t> SymmetricHeap::place_of(ConstBuffer buffer) const {
  for (const KnownRegion& known : known_) {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(buffer.data) -
                               reinterpret_cast<std::uintptr_t>(known.address);
    if (offset < known.bytes && buffer.bytes() <= known.bytes - offset && !known.region.expired()) {
      return known.place + offset;
    }
  }
  return std::nullopt;
}

std::byte* SymmetricHeap::address_of(const CallInfo& call, std::uint64_t place) const {
  for (const KnownRegion& known : known_) {
    if (place - known.place < known.bytes && !known.region.expired()) {
      return known.address + (place - known.place);
    }
  }
  throw call_error(call, ErrorCode::kMismatch,
                   "a peer passed a symmetric buffer that this rank has destroyed. Keep it on all "
                   "ranks until its last call has finished.");
}

}  // namespace weft::core::shm
