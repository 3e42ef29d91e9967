#pragma once

#include <optional>
#include <span>
#include <vector>

#include "profiler/timeline/landmarks.h"

/// What a user has picked out of a timeline.
namespace weft::timeline {

/// From a launch to its kernel, or between a chunk's transfer and its GEMM, the earlier first.
struct Link {
  EventRef from;
  EventRef to;

  bool operator==(const Link&) const = default;
};

/// An event that is part of a collective selects that too. A range stands alone.
struct Selection {
  std::optional<EventRef> event;
  std::optional<std::uint32_t> collective;  ///< In Collectives::matched.
  std::optional<analysis::Interval> range;  ///< On aligned clocks.
  std::vector<Link> links;

  bool empty() const { return !event && !collective && !range; }
  bool operator==(const Selection&) const = default;
};

/// The events that a search found.
struct Matches {
  Matches() = default;
  Matches(const Timeline& timeline, std::span<const EventRef> events);

  bool empty() const { return ranks.empty(); }
  /// Whether it matches, or there is no search.
  bool leaves_lit(EventRef event) const {
    return empty() || (!ranks[event.rank].events.empty() && ranks[event.rank].events[event.event]);
  }

  struct OfRank {
    std::vector<bool> events;  ///< Empty if it has no match.
    Coverage time;
  };
  std::vector<OfRank> ranks;
};

/// An event with the collective that it communicates for, and its arrows: from its launch, or to
/// the work that it launched. A piece of a fused op also has those of its rank's chunks in that op.
Selection select_event(const Landmarks& landmarks, EventRef event);

/// One of Collectives::matched. A fused op has the arrows of its first rank's chunks.
Selection select_collective(const Landmarks& landmarks, std::uint32_t collective);

}  // namespace weft::timeline
