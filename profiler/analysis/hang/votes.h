#pragma once

#include "profiler/analysis/hang/stopped_job.h"

namespace weft::hang {

/// Ranks that did as one rank did, itself included, and ranks that did otherwise.
struct Vote {
  int agree = 0;
  int disagree = 0;
  bool needs_like_groups = false;  ///< The rank's own groups alone have no majority against it.

  bool is_lost() const { return disagree > agree; }
  bool is_backed() const { return agree > disagree && agree > 1; }
};

/// Asks the other ranks what the program does. Besides the ranks of one group, those of like
/// groups vote: of the same description and size, made in the same turn, as a mesh's rows are.
class Votes {
 public:
  explicit Votes(const StoppedJob& job);

  /// `own`'s rank made it before the call that another rank waits in as `awaited`.
  Vote on_order(CallId own, CallId awaited) const;
  /// Whether the ranks of like groups made this collective with this number, or another.
  Vote on_arguments(CallId own) const;
  /// Whether ranks made a collective with this number, or stopped just before it with all their
  /// calls finished.
  Vote on_existence(CallId own) const;

 private:
  struct Order;

  bool divides_job(const std::vector<std::uint32_t>& groups) const;
  bool are_alike(CallId a, CallId b) const;
  std::optional<bool> agrees(const calls::Dump& voter, const Order& order) const;

  const StoppedJob& job_;
  std::vector<std::uint32_t> kinds_;                // By group.
  std::vector<std::vector<std::uint32_t>> groups_;  // By kind.
};

}  // namespace weft::hang
