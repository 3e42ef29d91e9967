// Each rank reads the W - 1 other parts: staged in one step per piece, or directly between two
// steps.

#include "core/backends/shm/pieces.h"

namespace weft::core::shm {

void all_gather_staged(Steps& steps, ConstBuffer in, Buffer out) {
  const std::size_t part_bytes = in.bytes();
  steps.widen_for(out.bytes());
  for_each_piece(part_bytes, steps.slot_bytes(), [&](Extent piece) {
    const std::byte* const own = at(in.data, piece.first);
    copy_bytes(steps.outbox(piece.bytes), own, piece.bytes);
    steps.step();
    for (int distance = 0; distance < steps.ranks(); ++distance) {
      const int peer = steps.neighbour(distance);
      deliver(steps.call(), at(out.data, peer * part_bytes + piece.first),
              distance == 0 ? own : steps.inbox(peer, piece.bytes), piece.bytes);
    }
  });
}

void all_gather_direct(Steps& steps, const SymmetricHeap& heap, ConstBuffer in, Buffer out) {
  steps.show(*heap.place_of(in));
  for (int distance = 0; distance < steps.ranks(); ++distance) {
    const int peer = steps.neighbour(distance);
    deliver(steps.call(), at(out.data, peer * in.bytes()),
            heap.address_of(steps.call(), steps.shown<std::uint64_t>(peer)), in.bytes());
  }
  steps.step();
}

}  // namespace weft::core::shm
