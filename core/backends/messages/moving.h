#pragma once

#include <algorithm>

#include "core/backends/messages/exchanger.h"

/// Every collective starts by sending to the rank before and receiving from the rank after, and
/// hears from all ranks, if only through others. So ranks that disagree about a call meet at once,
/// whatever each of them called, and none of them finishes it.
namespace weft::core::messages {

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

void barrier(Exchanger& exchanger, const CallInfo& call);
/// Each rank has filled in its slice of `whole`, and gets the others.
void share_slices(Exchanger& exchanger, const CallInfo& call, Buffer whole);
void all_gather(Exchanger& exchanger, const CallInfo& call, ConstBuffer in, Buffer out);
void broadcast(Exchanger& exchanger, const CallInfo& call, ConstBuffer in, Buffer out);
void all_to_all(Exchanger& exchanger, const CallInfo& call, std::span<const ConstBuffer> ins,
                std::span<const Buffer> outs);

/// Every rank's `own`, in rank order.
template <typename Plain>
std::vector<Plain> gather_values(Exchanger& exchanger, const CallInfo& call, const Plain& own) {
  std::vector<Plain> all(exchanger.ranks(), own);
  share_slices(exchanger, call, {all.data(), all.size() * sizeof(Plain), DType::kUInt8});
  return all;
}

}  // namespace weft::core::messages
