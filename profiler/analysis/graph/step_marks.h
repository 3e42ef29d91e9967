#pragma once

#include "profiler/analysis/graph/reduction.h"
#include "profiler/system/scratch_file.h"

namespace weft::analysis {

/// A rank of a scenario, reduced to its collectives and to the moments that bound its steps.
class StepMarks {
 public:
  /// With a `span`, that time on aligned clocks is the one step, and has the work that touches
  /// `window` on the rank's own clock.
  StepMarks(const RankScenario& scenario, std::optional<Interval> span, Interval window);

  /// Moves the reduced rank to a file, which must outlive this.
  void put_away(system::ScratchFile& file);
  /// From memory, or from that file.
  std::shared_ptr<const ReducedRank> reduced() const;
  /// The start and the end of each step, up to a constant, from the times of the vertices.
  std::vector<Interval> read(const std::vector<std::int64_t>& times_ns) const;

 private:
  /// The earliest of these; kAllTime's end if there are none.
  using Earliest = std::vector<Vertex>;

  struct Bounds {
    Earliest first_work;  // On the main stream, if there are steps.
    Vertex work_end = 0;
    Earliest host_start;
    Earliest host_end;
  };

  const std::vector<Step>* steps_;  // Null with a span.
  bool on_device_;
  bool has_host_;
  Vertex earlier_work_end_ = 0;
  std::vector<Bounds> bounds_;
  std::shared_ptr<const ReducedRank> reduced_;
  system::ScratchFile* file_ = nullptr;
  system::ScratchFile::Extent extent_;
};

}  // namespace weft::analysis
