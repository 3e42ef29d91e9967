// For W ranks and a piece of n bytes:
//   one-shot  1 step;  each rank reads (W - 1) n and reduces all of it.
//   two-shot  2 steps; each rank reduces one slice, then reads the others': 2 (W - 1) n / W.
//   pipeline  as two-shot, but one step both shares a piece's results and stages the next piece.
// And for symmetric buffers, which are not cut into pieces:
//   direct    2 steps in all; each rank reduces one slice and writes it to every rank's output.

#include "core/backends/shm/pieces.h"

namespace weft::core::shm {
namespace {

const void* bias_at(const AllReduceJob& job, std::size_t offset) {
  return job.bias != nullptr ? at(job.bias, offset) : nullptr;
}

// In an outbox, share r holds input for rank r to reduce, and the writer's own share its result.
// Between two ranks the outbox is the last inbox. The pipeline then stages into the share that
// holds the peer's result, and so must have collected that first.
void stage_slices(Steps& steps, const AllReduceJob& job, Extent piece) {
  for (int distance = 1; distance < steps.ranks(); ++distance) {
    const int peer = steps.neighbour(distance);
    const Extent slice = slice_of(piece, peer, steps.ranks());
    copy_bytes(steps.outbox() + peer * share_bytes(steps.ranks()), at(job.in.data, slice.first),
               slice.bytes);
  }
}

void reduce_own_slice(Steps& steps, Sources sources, const AllReduceJob& job, Extent piece) {
  const Extent slice = slice_of(piece, steps.rank(), steps.ranks());
  const std::size_t share = steps.rank() * share_bytes(steps.ranks());
  for (int peer = 0; peer < steps.ranks(); ++peer) sources[peer] = steps.inbox(peer) + share;
  sources[steps.rank()] = at(job.in.data, slice.first);
  std::byte* const result = at(job.out.data, slice.first);
  reduce_bytes(steps.call(), sources, result, slice.bytes, bias_at(job, slice.first));
  copy_bytes(steps.outbox() + share, result, slice.bytes);
}

void collect_slices(Steps& steps, const AllReduceJob& job, Extent piece) {
  for (int distance = 1; distance < steps.ranks(); ++distance) {
    const int peer = steps.neighbour(distance);
    const Extent slice = slice_of(piece, peer, steps.ranks());
    std::byte* const to = at(job.out.data, slice.first);
    const std::byte* const from = steps.inbox(peer) + peer * share_bytes(steps.ranks());
    // In place, these lines have just been read, and so are in the cache.
    job.in.data == job.out.data ? copy_bytes(to, from, slice.bytes)
                                : deliver(steps.call(), to, from, slice.bytes);
  }
}

std::size_t sliced_piece_bytes(const Steps& steps) {
  return share_bytes(steps.ranks()) * steps.ranks();
}

}  // namespace

void all_reduce_one_shot(Steps& steps, Sources sources, const AllReduceJob& job) {
  for_each_piece(job.in.bytes(), kSlotBytes, [&](Extent piece) {
    const std::byte* const own = at(job.in.data, piece.first);
    copy_bytes(steps.outbox(piece.bytes), own, piece.bytes);
    steps.step();
    for (int peer = 0; peer < steps.ranks(); ++peer) sources[peer] = steps.inbox(peer, piece.bytes);
    sources[steps.rank()] = own;
    reduce_bytes(steps.call(), sources, at(job.out.data, piece.first), piece.bytes,
                 bias_at(job, piece.first));
  });
}

void all_reduce_two_shot(Steps& steps, Sources sources, const AllReduceJob& job) {
  for_each_piece(job.in.bytes(), sliced_piece_bytes(steps), [&](Extent piece) {
    stage_slices(steps, job, piece);
    steps.step();
    reduce_own_slice(steps, sources, job, piece);
    steps.step();
    collect_slices(steps, job, piece);
  });
}

void all_reduce_pipeline(Steps& steps, Sources sources, const AllReduceJob& job) {
  Extent previous;
  for_each_piece(job.in.bytes(), sliced_piece_bytes(steps), [&](Extent piece) {
    stage_slices(steps, job, piece);
    steps.step();
    collect_slices(steps, job, previous);
    reduce_own_slice(steps, sources, job, piece);
    previous = piece;
  });
  steps.step();
  collect_slices(steps, job, previous);
}

void all_reduce_direct(Steps& steps, Sources sources, const SymmetricHeap& heap,
                       const AllReduceJob& job) {
  struct Places {
    std::uint64_t in, out;
  };
  // Small enough that the result is still in the first-level cache when it is copied out.
  constexpr std::size_t kBlockBytes = std::size_t{8} << 10U;
  const CallInfo& call = steps.call();
  steps.show(Places{*heap.place_of(job.in), *heap.place_of(job.out)});
  const Extent slice = slice_of({0, job.in.bytes()}, steps.rank(), steps.ranks());
  for_each_piece(slice.bytes, kBlockBytes, [&](Extent block) {
    const std::size_t first = slice.first + block.first;
    for (int peer = 0; peer < steps.ranks(); ++peer) {
      sources[peer] = heap.address_of(call, steps.shown<Places>(peer).in) + first;
    }
    std::byte* const result = at(job.out.data, first);
    reduce_bytes(call, sources, result, block.bytes, bias_at(job, first));
    for (int distance = 1; distance < steps.ranks(); ++distance) {
      const std::uint64_t place = steps.shown<Places>(steps.neighbour(distance)).out;
      copy_bytes(heap.address_of(call, place) + first, result, block.bytes);
    }
  });
  steps.step();
}

}  // namespace weft::core::shm
