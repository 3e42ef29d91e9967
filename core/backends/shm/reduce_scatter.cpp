// Each rank reads its part of the W - 1 other inputs and reduces in rank order: staged in one step
// per piece, or directly between two steps.

#include "core/backends/shm/pieces.h"

namespace weft::core::shm {

void reduce_scatter_staged(Steps& steps, Sources sources, ConstBuffer in, Buffer out) {
  const std::size_t part_bytes = out.bytes();
  const int others = steps.ranks() - 1;
  for_each_piece(part_bytes, share_bytes(std::max(others, 1)), [&](Extent piece) {
    // A slot holds the pieces for the ranks at distance 1, 2, ... from its owner.
    const std::size_t total = piece.bytes * others;
    for (int distance = 1; distance <= others; ++distance) {
      copy_bytes(steps.outbox(total) + (distance - 1) * piece.bytes,
                 at(in.data, steps.neighbour(distance) * part_bytes + piece.first), piece.bytes);
    }
    steps.step();
    for (int distance = 1; distance <= others; ++distance) {
      const int peer = steps.neighbour(steps.ranks() - distance);
      sources[peer] = steps.inbox(peer, total) + (distance - 1) * piece.bytes;
    }
    sources[steps.rank()] = at(in.data, steps.rank() * part_bytes + piece.first);
    reduce_bytes(steps.call(), sources, at(out.data, piece.first), piece.bytes);
  });
}

void reduce_scatter_direct(Steps& steps, Sources sources, const SymmetricHeap& heap, ConstBuffer in,
                           Buffer out) {
  steps.show(*heap.place_of(in));
  for (int peer = 0; peer < steps.ranks(); ++peer) {
    sources[peer] = heap.address_of(steps.call(), steps.shown<std::uint64_t>(peer)) +
                    steps.rank() * out.bytes();
  }
  reduce_bytes(steps.call(), sources, out.data, out.bytes());
  steps.step();
}

}  // namespace weft::core::shm
