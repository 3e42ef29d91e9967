#pragma once

#include "core/backends/messages/moving.h"
#include "weft/collectives.h"

namespace weft::core::messages {

/// The collectives that reduce. One rank sees all ranks' values of an element and combines them in
/// rank order, which gives shm's bits; MPI's own reductions promise no order.
class Reducer {
 public:
  explicit Reducer(Exchanger& exchanger) : exchanger_(exchanger) {}

  void all_reduce(const CallInfo& call, ConstBuffer in, Buffer out, const void* bias,
                  AllReduceAlgorithm algorithm);
  void reduce_scatter(const CallInfo& call, ConstBuffer in, Buffer out);
  void reduce(const CallInfo& call, ConstBuffer in, Buffer out);

 private:
  bool is_small(ConstBuffer in) const;
  /// Room for `count` elements from each rank.
  Slices<void> room_for(std::size_t count, DType dtype);
  /// Every rank's `in`, in log W steps.
  Slices<void> gather(const CallInfo& call, ConstBuffer in);
  /// Sends part_for(peer) to each peer. Returns the parts that the ranks have for this one.
  template <typename PartFor>
  Slices<void> scatter(const CallInfo& call, const PartFor& part_for);
  /// Reduces out.count elements of each slice, from element `first` on.
  void combine(const CallInfo& call, const Slices<void>& slices, std::size_t first, Buffer out,
               const void* bias = nullptr);
  void collect_at_root(const CallInfo& call, ConstBuffer own, Buffer whole);

  Exchanger& exchanger_;
  std::vector<std::byte> room_;
  std::vector<const void*> sources_;
  std::vector<Send> sends_;
  std::vector<Recv> recvs_;
};

}  // namespace weft::core::messages
