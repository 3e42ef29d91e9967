// One-shot over a list: the buffers are staged one after another, a piece in each step, and each
// is reduced from the slots straight into its output. Nothing is packed or unpacked.
//
// The next piece is staged a stride at a time, right behind the reduction. Between two ranks that
// writes lines which have just been read, and copies while the next ones are on their way.

#include "core/backends/shm/pieces.h"

namespace weft::core::shm {
namespace {

constexpr std::size_t kStrideBytes = std::size_t{2} << 10U;

class ListCursor {
 public:
  explicit ListCursor(std::span<const ConstBuffer> list) : list_(list) {}

  bool is_done() const { return entry_ == list_.size(); }

  /// An entry, and the next bytes of it.
  std::pair<std::size_t, Extent> take(std::size_t most_bytes) {
    const std::size_t left = list_[entry_].bytes() - offset_;
    if (left <= most_bytes) return {entry_++, {std::exchange(offset_, 0), left}};
    return {entry_, {std::exchange(offset_, offset_ + most_bytes), most_bytes}};
  }

 private:
  std::span<const ConstBuffer> list_;
  std::size_t entry_ = 0;
  std::size_t offset_ = 0;
};

// Inlined, or GCC finds that the call has no effect and drops it.
[[gnu::always_inline]] inline void prefetch_piece(const std::byte* piece, std::size_t first,
                                                  std::size_t bytes) {
  const std::size_t end = std::min(first + bytes, kListPieceBytes);
#pragma GCC unroll 4
  for (std::size_t line = round_up(first, kCacheLineBytes); line < end; line += kCacheLineBytes) {
    __builtin_prefetch(piece + line);
  }
}

}  // namespace

void all_reduce_list_one_shot(Steps& steps, Sources sources, std::span<const ConstBuffer> ins,
                              std::span<const Buffer> outs) {
  ListCursor staged(ins);
  const auto stage = [&](std::size_t place, std::size_t end) {
    while (place < end && !staged.is_done()) {
      const auto [entry, part] = staged.take(end - place);
      copy_bytes(steps.outbox() + place, at(ins[entry].data, part.first), part.bytes);
      place += part.bytes;
    }
  };
  stage(0, kListPieceBytes);
  for (ListCursor reduced(ins); !reduced.is_done();) {
    steps.step();
    for (std::size_t place = 0; place < kListPieceBytes && !reduced.is_done();) {
      const auto [entry, part] = reduced.take(std::min(kStrideBytes, kListPieceBytes - place));
      for (int distance = 1; distance < steps.ranks(); ++distance) {
        const int peer = steps.neighbour(distance);
        prefetch_piece(steps.inbox(peer), place + kStrideBytes, part.bytes);
        sources[peer] = steps.inbox(peer) + place;
      }
      sources[steps.rank()] = at(ins[entry].data, part.first);
      reduce_bytes(steps.call(), sources, at(outs[entry].data, part.first), part.bytes);
      stage(place, place + part.bytes);
      place += part.bytes;
    }
  }
}

}  // namespace weft::core::shm
