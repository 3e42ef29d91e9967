#pragma once

#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "profiler/analysis/collectives/clues.h"
#include "profiler/analysis/launches.h"

namespace weft::analysis {

/// The clues of one rank's host events, read once and in event order. It also ties together those
/// that belong to one call without enclosing each other.
class Testimony {
 public:
  Testimony(const model::Rank& rank, const model::LabelTable& labels,
            const std::vector<LabelClue>& label_clues, const RankWork& work);

  bool says_something(model::EventId event) const { return clues_.contains(event); }
  const Clue& clue(model::EventId event) const { return clues_.at(event); }

  /// The c10d operator that queued a gloo span, or the span itself if none is found.
  model::EventId operator_of(model::EventId span) const;
  /// The range of the whole weft call that `piece` is part of, or kNoEvent.
  model::EventId whole_call(model::EventId piece) const;
  std::vector<model::EventId> whole_calls() const;

 private:
  using PayloadKey = std::tuple<std::int64_t, std::optional<int>, std::string, std::string>;

  PayloadKey payload_key(model::EventId event) const;
  void join_gloo_spans(const model::Events& events, std::vector<model::EventId> ids,
                       const model::LabelTable& labels);
  void join_nccl_groups(const model::Events& events, std::vector<model::EventId> ids,
                        const model::LabelTable& labels);
  void size_batches(const model::Events& events, std::vector<model::EventId> ids,
                    const model::LabelTable& labels);
  void share_nccl_membership(const std::vector<model::EventId>& ids);
  Clue sum_of_group(const std::vector<model::EventId>& members) const;

  std::unordered_map<model::EventId, Clue> clues_;
  std::unordered_map<model::EventId, model::EventId> operators_;
  std::map<PayloadKey, model::EventId> whole_calls_;
};

}  // namespace weft::analysis
