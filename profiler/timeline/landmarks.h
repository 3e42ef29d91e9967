#pragma once

#include <vector>

#include "profiler/analysis/report.h"
#include "profiler/timeline/timeline.h"

namespace weft::timeline {

/// One step's work over all ranks.
struct StepMark {
  std::int64_t number = 0;
  analysis::Interval span;
  std::int64_t duration_ns = 0;  ///< On its slowest rank, as in the report.
  bool is_slowest = false;       ///< Longer than every other step.
  bool is_whole = true;
};

/// The share of some time that the ranks spend on each kind of work, as a mean over them.
struct Load {
  float compute = 0;
  float communication = 0;
  float exposed = 0;
};

/// Sums over the ranks that are shown.
struct OverlapSum {
  std::size_t ranks = 0;
  double compute_ns = 0;
  double comm_ns = 0;
  double exposed_ns = 0;
  std::size_t most_exposed_rank = 0;
  std::int64_t most_exposed_ns = 0;
};

/// What the analysis adds to a Timeline. Its times are on aligned clocks, as are a Viewport's.
struct Landmarks {
  /// Before any analysis: each rank stays on its own clock.
  explicit Landmarks(const Timeline& indexed);
  /// `report` is of the same run. Both must outlive this.
  Landmarks(const Timeline& indexed, const analysis::Report& report);

  analysis::Interval aligned(std::size_t rank, analysis::Interval own) const {
    return own.moved_by(offsets_ns[rank]);
  }
  analysis::Interval on_own_clock(std::size_t rank, analysis::Interval window) const {
    return window.moved_by(-offsets_ns[rank]);
  }
  analysis::Interval span_of(EventRef ref) const {
    return aligned(ref.rank, timeline->ranks[ref.rank].view->time_of(ref.event));
  }
  OverlapSum sum_overlap(analysis::Interval window) const;

  const Timeline* timeline;
  std::vector<std::int64_t> offsets_ns;  ///< Add a rank's to its events' times.
  std::int64_t origin_ns = 0;            ///< The axis' zero.
  analysis::Interval extent;             ///< Of all that is drawn.
  analysis::Interval work_extent;        ///< Of the work that the figures count; `extent` if none.
  std::vector<StepMark> steps;           ///< By start.
  const analysis::Collectives* collectives = nullptr;  ///< Null before the analysis.
  std::vector<Coverage> waiting;  ///< Each rank's wait for its peers, on its own clock.
  bool has_waiting = false;
  std::vector<Load> overview;            ///< The work extent in equal parts.
  std::optional<std::size_t> late_rank;  ///< One that holds up the others for a notable time.

 private:
  void find_extents_and_overview();
};

/// When the last of its ranks joined, on aligned clocks. Until then the others only wait.
std::int64_t last_arrival_ns(const analysis::Collective& collective);

}  // namespace weft::timeline
