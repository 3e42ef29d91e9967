// One-shot over a list: the buffers are staged one after another, a piece in each step, and each
// is reduced from the slots straight into its output. Nothing is packed or unpacked.

#include "core/backends/shm/pieces.h"

namespace weft::core::shm {
namespace {

// Small, so that an input is still in the cache when it is reduced.
constexpr std::size_t kListPieceBytes = kSlotBytes / 4;

struct ListCursor {
  std::size_t entry = 0;
  std::size_t offset = 0;
};

// Calls visit(entry, its extent, offset in the slot) for one piece, and returns where it ends.
template <typename Visit>
ListCursor walk_piece(std::span<const ConstBuffer> list, ListCursor cursor, const Visit& visit) {
  for (std::size_t used = 0; cursor.entry < list.size() && used < kListPieceBytes;) {
    const std::size_t left = list[cursor.entry].bytes() - cursor.offset;
    const std::size_t bytes = std::min(left, kListPieceBytes - used);
    visit(cursor.entry, Extent{cursor.offset, bytes}, used);
    used += bytes;
    cursor = bytes == left ? ListCursor{cursor.entry + 1, 0}
                           : ListCursor{cursor.entry, cursor.offset + bytes};
  }
  return cursor;
}

}  // namespace

void all_reduce_list_one_shot(Steps& steps, Sources sources, std::span<const ConstBuffer> ins,
                              std::span<const Buffer> outs) {
  for (ListCursor cursor; cursor.entry < ins.size();) {
    walk_piece(ins, cursor, [&](std::size_t entry, Extent part, std::size_t place) {
      copy_bytes(steps.outbox() + place, at(ins[entry].data, part.first), part.bytes);
    });
    steps.step();
    cursor = walk_piece(ins, cursor, [&](std::size_t entry, Extent part, std::size_t place) {
      for (int peer = 0; peer < steps.ranks(); ++peer) sources[peer] = steps.inbox(peer) + place;
      sources[steps.rank()] = at(ins[entry].data, part.first);
      reduce_bytes(steps.call(), sources, at(outs[entry].data, part.first), part.bytes);
    });
  }
}

}  // namespace weft::core::shm
