#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "profiler/analysis/figures/exposure.h"

namespace weft::analysis {

/// Tells why compute stood still during communication that ran on a stream of its own.
class Stalls {
 public:
  /// `computes` says of each track whether it is a compute stream.
  Stalls(const RankView& view, const std::vector<bool>& computes);

  /// Sets the cause of `piece`, whether that was observed, and the compute that comes next.
  void explain(ExposedPiece& piece) const;

 private:
  struct Reason {
    Cause cause = Cause::kUnknown;
    bool is_observed = false;
  };

  void read_stream_waits(const std::vector<EventId>& waits);
  Reason by_launch(const ExposedPiece& piece, EventId launch) const;
  Reason by_timing(const ExposedPiece& piece) const;
  bool ends_just_after_waking(const ExposedPiece& piece) const;
  bool was_told_to_wait(const ExposedPiece& piece) const;
  bool host_waited_for(EventId communication) const;
  /// The last end of any communication between the piece's start and the next compute.
  std::optional<std::int64_t> release_ns(const ExposedPiece& piece) const;

  const RankView& view_;
  std::vector<EventId> followers_;  // Compute, and copies on its streams. By start.
  std::vector<std::int64_t> communication_ends_ns_;
  IntervalSet host_waits_;
  // For a stream and the one it waits on, the correlation ids of those waits, in order.
  std::map<std::pair<model::TrackId, std::string>, std::vector<std::int64_t>> stream_waits_;
};

}  // namespace weft::analysis
