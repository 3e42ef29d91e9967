#pragma once

#include <optional>
#include <span>
#include <vector>

#include "profiler/timeline/landmarks.h"

/// What a user has picked out of a timeline.
namespace weft::timeline {

struct EventRef {
  std::uint32_t rank = 0;  ///< An index into run.ranks.
  model::EventId event = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  auto operator<=>(const EventRef&) const = default;
};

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

analysis::Interval aligned_span(const Timeline& timeline, const Landmarks& landmarks,
                                EventRef event);

/// The collective that an event communicates for.
std::optional<std::uint32_t> collective_of(const Timeline& timeline, const Landmarks& landmarks,
                                           EventRef event);

}  // namespace weft::timeline
