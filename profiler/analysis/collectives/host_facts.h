#pragma once

#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "profiler/analysis/collectives/facts.h"
#include "profiler/analysis/ranks/launches.h"

namespace weft::analysis {

/// What one rank's host events say about calls, read once and in event order. It also ties together
/// those that belong to one call without enclosing each other.
class HostFacts {
 public:
  explicit HostFacts(const RankView& view);

  bool says_something(EventId event) const { return facts_.contains(event); }
  const CallFacts& facts_of(EventId event) const { return facts_.at(event); }

  /// The c10d operator that queued a gloo span, or the span itself if none is found.
  EventId operator_of(EventId span) const;
  /// The range of the whole weft call that `piece` is part of, or kNoEvent.
  EventId whole_call(EventId piece) const;
  std::vector<EventId> whole_calls() const;

 private:
  using PayloadKey = std::tuple<std::int64_t, std::optional<int>, Op, std::string>;

  PayloadKey payload_key(EventId event) const;
  void join_gloo_spans(std::vector<EventId> ids);
  void join_nccl_groups(std::vector<EventId> ids);
  void size_batches(std::vector<EventId> ids);
  void share_nccl_membership(const std::vector<EventId>& ids);
  CallFacts sum_of_group(const std::vector<EventId>& members) const;

  const RankView& view_;
  std::unordered_map<EventId, CallFacts> facts_;
  std::unordered_map<EventId, EventId> operators_;
  std::map<PayloadKey, EventId> whole_calls_;
};

}  // namespace weft::analysis
