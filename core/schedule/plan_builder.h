#pragma once

#include "core/schedule/plan.h"

namespace weft::core {

/// What the plans have in common: cutting blocks, choosing streams and ordering them.
class PlanBuilder {
 public:
  explicit PlanBuilder(const PlanShape& shape) : shape_(shape) {}

  /// The rank `distance` places on in the ring; negative goes back.
  int neighbour(int distance) const;
  Rows block(Space space, int index) const;
  Rows chunk(Space space, int block_index, int index) const;
  int chunk_number(int block_index, int index) const { return block_index * shape_.chunks + index; }

  bool shares_memory() const { return shape_.transport == Transport::kPeerCopy; }
  bool alternates() const;
  /// After it, every rank is in this call and done with its main stream's steps so far.
  void begin_transfers();
  /// After it and a join of the streams, every rank's transfers have ended.
  void end_transfers();

  /// `turn` counts the chunks of other ranks in the order of their use.
  int transfer_stream(int turn) const;
  int compute_stream(int turn) const;

  void add(const Step& step);
  /// Makes later steps on `later` wait for those so far on `earlier`.
  void order(int earlier, int later);
  /// The two halves of order(), for when more steps go between them.
  int record(int stream, bool is_for_overlap = false);
  void await(int stream, int event, bool is_for_overlap = false);

  Plan finish() { return std::move(plan_); }

 private:
  int barrier_stream() const;

  PlanShape shape_;
  Plan plan_;
};

}  // namespace weft::core
