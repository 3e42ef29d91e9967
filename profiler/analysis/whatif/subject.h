#pragma once

#include <optional>
#include <vector>

#include "profiler/analysis/findings/rank_view.h"
#include "profiler/analysis/whatif/whatif.h"

namespace weft::analysis::whatif {

/// Which of a run's labels name a GEMM, and which an operator whose args give a GEMM's shape.
struct GemmLabels {
  explicit GemmLabels(const model::LabelTable& labels);

  std::vector<bool> is_gemm;
  std::vector<bool> is_operator;
};

/// One rank, as each what-if sees it. Times are on its own clock.
struct Subject {
  const model::Run& run;
  const Collectives& collectives;
  const GemmLabels& labels;
  std::uint32_t index = 0;  ///< In run.ranks.
  const RankView& view;
  const RankWork& work;
  const Activity& activity;
  std::vector<model::EventId> gemms;  ///< By start.

  const model::Events& events() const { return run.ranks[index].events; }
  const std::vector<Call>& calls() const { return collectives.ranks[index].calls; }
  Interval time_of(model::EventId event) const { return interval_of(events(), event); }
  /// The first of `gemms` that starts at or after `time_ns`.
  std::vector<model::EventId>::const_iterator gemm_from(std::int64_t time_ns) const;
};

Subject make_subject(const model::Run& run, const Collectives& collectives,
                     const GemmLabels& labels, std::uint32_t index, const RankView& view);

/// One place where a change would apply.
struct Site {
  StepIndex step = kNoStep;
  Interval time;
  Estimate saving;
  std::int64_t count = 1;
  std::vector<model::EventId> events;
  bool has_unknown_wait = false;
  bool has_unknown_shape = false;
  bool has_unknown_group = false;
};

/// Of the call's time beyond its wait for peers, the part with no compute beside it.
double exposed_transfer_ns(const Call& call);

/// Rounds three savings, and makes sure that the range holds the middle one.
Estimate estimate_of(double likely_ns, double low_ns, double high_ns);

}  // namespace weft::analysis::whatif
