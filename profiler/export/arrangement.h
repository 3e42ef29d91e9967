#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profiler/export/rank_part.h"

/// A rank as trace viewers want it, whatever the format. They draw a track as a stack and drop a
/// slice that does not nest, so such a slice moves to a further lane of its track.
namespace weft::writers {

/// Ids of processes, lanes and flows. They count from 1 through the whole file.
using ViewerId = std::uint64_t;

struct ViewerProcess {
  ViewerId id = 0;
  std::string name;
};

struct ViewerLane {
  ViewerId id = 0;
  ViewerId process = 0;
  std::string name;
  model::TrackId track = 0;
  std::vector<model::EventId> events;  ///< By start, the outer first. Slices nest or lie apart.
};

/// An arrow from the start of one slice to the start of another.
struct ViewerFlow {
  ViewerId id = 0;
  model::EventId from = 0;
  model::EventId to = 0;
  std::string_view category;
};

struct Arrangement {
  std::vector<ViewerProcess> processes;
  std::vector<ViewerLane> lanes;
  std::vector<ViewerId> lane_ids;  ///< For each event; 0 if it is not written as itself.
  std::vector<ViewerFlow> flows;
  ViewerLane exposed_lane;  ///< Has no events: `exposed` lists its slices.
  std::vector<analysis::Interval> exposed;

  /// The lanes' ids are consecutive.
  const ViewerLane& lane_of(model::EventId event) const {
    return lanes[lane_ids[event] - lanes.front().id];
  }
};

inline constexpr const char* kExposedName = "exposed communication";
inline constexpr const char* kExposedCategory = "weft_exposed";

/// Takes ids after `last_id`.
Arrangement arrange(const RankPart& part, ViewerId& last_id);

/// What must be known beside the run's times, in one line; empty if nothing.
std::string describe_caveats(const model::Run& run);

}  // namespace weft::writers
