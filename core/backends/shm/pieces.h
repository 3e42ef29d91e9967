#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/backends/shm/algorithms.h"
#include "kernels/host/copy.h"
#include "kernels/host/reduce.h"

/// What the algorithms have in common. Offsets and lengths are in bytes.
namespace weft::core::shm {

struct Extent {
  std::size_t first = 0;
  std::size_t bytes = 0;
};

/// Calls `visit` with each piece of at most `piece_bytes`, and once even if there are no bytes.
template <typename Visit>
void for_each_piece(std::size_t bytes, std::size_t piece_bytes, const Visit& visit) {
  std::size_t first = 0;
  do {
    visit(Extent{first, std::min(piece_bytes, bytes - first)});
    first += piece_bytes;
  } while (first < bytes);
}

/// What a slot holds for each rank, in whole cache lines.
inline std::size_t share_bytes(int ranks, std::size_t slot_bytes = kSlotBytes) {
  return slot_bytes / ranks / kCacheLineBytes * kCacheLineBytes;
}

/// The part of `whole` that `rank` reduces: whole cache lines, so the last ranks may get none.
inline Extent slice_of(Extent whole, int rank, int ranks) {
  const std::size_t each = round_up((whole.bytes + ranks - 1) / ranks, kCacheLineBytes);
  const std::size_t first = std::min(whole.bytes, each * rank);
  return {whole.first + first, std::min(each, whole.bytes - first)};
}

inline const std::byte* at(const void* base, std::size_t offset) {
  return static_cast<const std::byte*>(base) + offset;
}
inline std::byte* at(void* base, std::size_t offset) {
  return static_cast<std::byte*>(base) + offset;
}

/// Does nothing for an empty or in-place copy.
inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (to != from) kernels::copy(to, from, bytes);
}

/// The same, into a call's output.
inline void deliver(const CallInfo& call, void* to, const void* from, std::size_t bytes) {
  if (to != from)
    (std::cmp_greater_equal(call.bytes, kUncachedBytes) ? kernels::copy_past_cache : kernels::copy)(
        to, from, bytes);
}

inline void reduce_bytes(const CallInfo& call, Sources sources, void* out, std::size_t bytes,
                         const void* bias = nullptr) {
  const DType dtype = *call.dtype;
  kernels::reduce(
      {sources, out, bytes >> std::countr_zero(size_of(dtype)), dtype, *call.reduce_op, bias});
}

}  // namespace weft::core::shm
