// In each step a rank stages one piece for each of the W - 1 others, so the longest entry of any
// rank sets the number of steps. The first step also shows that length, and a checksum of the
// sizes.

#include <fmt/core.h>

#include "core/backends/shm/pieces.h"

namespace weft::core::shm {
namespace {

struct Manifest {
  std::uint64_t longest_bytes = 0;
  /// A hash for each entry sent, less one for each expected. Over all ranks, they cancel out.
  std::uint64_t balance = 0;
};

std::uint64_t hash_entry(int from, int to, std::size_t bytes) {
  return hash_combine(hash_combine(0, from * kMaxRanks + to + 1), bytes);
}

Manifest manifest_of(int rank, std::span<const ConstBuffer> ins, std::span<const Buffer> outs) {
  Manifest manifest;
  for (int peer = 0; peer < std::ssize(ins); ++peer) {
    manifest.balance += hash_entry(rank, peer, ins[peer].bytes());
    manifest.balance -= hash_entry(peer, rank, outs[peer].bytes());
    if (peer != rank) manifest.longest_bytes = std::max(manifest.longest_bytes, ins[peer].bytes());
  }
  return manifest;
}

// All ranks come here together, show their sizes, and name the first pair that differs.
void explain_imbalance(Steps& steps, std::span<const ConstBuffer> ins,
                       std::span<const Buffer> outs) {
  struct Counts {
    std::size_t sent, expected;
  };
  auto* const own = reinterpret_cast<Counts*>(steps.outbox());
  for (int peer = 0; peer < steps.ranks(); ++peer) own[peer] = {ins[peer].count, outs[peer].count};
  steps.step();
  for (int from = 0; from < steps.ranks(); ++from) {
    for (int to = 0; to < steps.ranks(); ++to) {
      const std::size_t sent = reinterpret_cast<const Counts*>(steps.inbox(from))[to].sent;
      const std::size_t expected = reinterpret_cast<const Counts*>(steps.inbox(to))[from].expected;
      if (sent == expected) continue;
      throw call_error(steps.call(), ErrorCode::kMismatch,
                       fmt::format("rank {} sends {} elements to rank {}, which expects {}. Each "
                                   "output must be as long as its sender's input.",
                                   from, sent, to, expected));
    }
  }
}

// Where a rank's piece for the rank at `distance` lies. Tiny ones follow the manifest.
template <typename AnySlot>
auto* cell(AnySlot& slot, int distance, int others, std::size_t piece_bytes) {
  Manifest manifest;
  std::memcpy(&manifest, slot.tiny.data(), sizeof(manifest));
  const std::size_t stride = std::min(manifest.longest_bytes, piece_bytes);
  const bool tiny = sizeof(manifest) + stride * others <= kInlineBytes;
  return (tiny ? slot.tiny.data() + sizeof(manifest) : slot.large.data()) + (distance - 1) * stride;
}

std::size_t bytes_within(ConstBuffer entry, std::size_t first, std::size_t piece_bytes) {
  return first < entry.bytes() ? std::min(piece_bytes, entry.bytes() - first) : 0;
}

}  // namespace

void all_to_all_staged(Steps& steps, std::span<const ConstBuffer> ins,
                       std::span<const Buffer> outs) {
  const int others = steps.ranks() - 1;
  const std::size_t piece_bytes = share_bytes(std::max(others, 1));
  const Manifest own = manifest_of(steps.rank(), ins, outs);
  Manifest all;
  for (std::size_t first = 0; first == 0 || first < all.longest_bytes; first += piece_bytes) {
    Slot& slot = steps.next_slot();
    std::memcpy(slot.tiny.data(), &own, sizeof(own));
    for (int distance = 1; distance <= others; ++distance) {
      const ConstBuffer in = ins[steps.neighbour(distance)];
      if (const std::size_t bytes = bytes_within(in, first, piece_bytes)) {
        std::memcpy(cell(slot, distance, others, piece_bytes), at(in.data, first), bytes);
      }
    }
    steps.step();
    for (int peer = 0; first == 0 && peer <= others; ++peer) {
      const auto theirs = steps.shown<Manifest>(peer);
      all = {std::max(all.longest_bytes, theirs.longest_bytes), all.balance + theirs.balance};
    }
    if (all.balance != 0) explain_imbalance(steps, ins, outs);
    for (int distance = 1; distance <= others; ++distance) {
      const int peer = steps.neighbour(steps.ranks() - distance);
      if (const std::size_t bytes = bytes_within(outs[peer], first, piece_bytes)) {
        std::memcpy(at(outs[peer].data, first),
                    cell(steps.last_slot(peer), distance, others, piece_bytes), bytes);
      }
    }
  }
  copy_bytes(outs[steps.rank()].data, ins[steps.rank()].data, ins[steps.rank()].bytes());
}

}  // namespace weft::core::shm
