// Broadcast and reduce take one step per piece. The readers work on one piece while the writers
// stage the next.

#include "core/backends/shm/pieces.h"

namespace weft::core::shm {

void broadcast_staged(Steps& steps, ConstBuffer in, Buffer out) {
  const int root = steps.call().peer;
  for_each_piece(out.bytes(), kSlotBytes, [&](Extent piece) {
    const bool is_root = steps.rank() == root;
    if (is_root) copy_bytes(steps.outbox(piece.bytes), at(in.data, piece.first), piece.bytes);
    steps.step();
    deliver(steps.call(), at(out.data, piece.first),
            is_root ? at(in.data, piece.first) : steps.inbox(root, piece.bytes), piece.bytes);
  });
}

void reduce_staged(Steps& steps, Sources sources, ConstBuffer in, Buffer out) {
  const int root = steps.call().peer;
  for_each_piece(in.bytes(), kSlotBytes, [&](Extent piece) {
    const std::byte* const own = at(in.data, piece.first);
    if (steps.rank() != root) copy_bytes(steps.outbox(piece.bytes), own, piece.bytes);
    steps.step();
    if (steps.rank() != root) return;
    for (int peer = 0; peer < steps.ranks(); ++peer) sources[peer] = steps.inbox(peer, piece.bytes);
    sources[root] = own;
    reduce_bytes(steps.call(), sources, at(out.data, piece.first), piece.bytes);
  });
}

}  // namespace weft::core::shm
