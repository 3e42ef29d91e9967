#pragma once

#include <span>

#include "core/backends/shm/symmetric_heap.h"

/// The collectives on shared memory. *Staged* forms copy any memory through the slots, a *piece* at
/// a time; *direct* forms read and write the peers' symmetric buffers. Each takes at least one
/// step, even with no data, so that the calls are compared.
namespace weft::core::shm {

/// Has an entry for each rank. It is the back end's, so that no call allocates.
using Sources = std::span<const void*>;

/// Small, so that an input is still in the cache when it is reduced.
inline constexpr std::size_t kListPieceBytes = kSlotBytes / 4;

struct AllReduceJob {
  ConstBuffer in;
  Buffer out;
  const void* bias = nullptr;
};

void all_reduce_one_shot(Steps& steps, Sources sources, const AllReduceJob& job);
void all_reduce_two_shot(Steps& steps, Sources sources, const AllReduceJob& job);
void all_reduce_pipeline(Steps& steps, Sources sources, const AllReduceJob& job);
void all_reduce_list_one_shot(Steps& steps, Sources sources, std::span<const ConstBuffer> ins,
                              std::span<const Buffer> outs);
void all_reduce_direct(Steps& steps, Sources sources, const SymmetricHeap& heap,
                       const AllReduceJob& job);

void all_gather_staged(Steps& steps, ConstBuffer in, Buffer out);
void all_gather_direct(Steps& steps, const SymmetricHeap& heap, ConstBuffer in, Buffer out);

void reduce_scatter_staged(Steps& steps, Sources sources, ConstBuffer in, Buffer out);
void reduce_scatter_direct(Steps& steps, Sources sources, const SymmetricHeap& heap, ConstBuffer in,
                           Buffer out);

void broadcast_staged(Steps& steps, ConstBuffer in, Buffer out);
void reduce_staged(Steps& steps, Sources sources, ConstBuffer in, Buffer out);
void all_to_all_staged(Steps& steps, std::span<const ConstBuffer> ins,
                       std::span<const Buffer> outs);

}  // namespace weft::core::shm
