#pragma once

#include <algorithm>

#include "core/backends/mpi/courier.h"

/// Every collective starts by sending to the rank before and receiving from the rank after, and
/// hears from all ranks, if only through others. So ranks that disagree about a call meet at once,
/// whatever each of them called, and none of them finishes it.
namespace weft::core::mpi {

/// A buffer cut into one nearly equal slice for each rank.
template <typename Void>
struct Slices {
  BasicBuffer<Void> whole;
  int ranks = 1;

  std::size_t start(int rank) const {
    return whole.count / ranks * rank + std::min<std::size_t>(rank, whole.count % ranks);
  }
  BasicBuffer<Void> range(int first, int end) const {
    return whole.slice(start(first), start(end) - start(first));
  }
  BasicBuffer<Void> of(int rank) const { return range(rank, rank + 1); }
};

void copy_unless_same(Buffer to, ConstBuffer from);

void barrier(Courier& courier, const Call& call);
/// Each rank has filled in its slice of `whole`, and gets the others.
void share_slices(Courier& courier, const Call& call, Buffer whole);
void all_gather(Courier& courier, const Call& call, ConstBuffer in, Buffer out);
void broadcast(Courier& courier, const Call& call, ConstBuffer in, Buffer out);
void all_to_all(Courier& courier, const Call& call, std::span<const ConstBuffer> ins,
                std::span<const Buffer> outs);

/// Every rank's `own`, in rank order.
template <typename Plain>
std::vector<Plain> gather_values(Courier& courier, const Call& call, const Plain& own) {
  std::vector<Plain> all(courier.ranks(), own);
  share_slices(courier, call, {all.data(), all.size() * sizeof(Plain), DType::kUInt8});
  return all;
}

}  // namespace weft::core::mpi
