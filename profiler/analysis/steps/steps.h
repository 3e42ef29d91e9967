#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "profiler/analysis/ranks/ranks.h"

namespace weft::analysis {

struct Step {
  std::int64_t number = 0;  ///< The N of "ProfilerStep#N". Steps that state none count from 0.
  EventId range = 0;        ///< kNoEvent if another rank of its process has the range.
  Interval host;            ///< The range's time.
  bool has_next = false;    ///< The following step of the loop was recorded.
  std::int64_t owns_until_ns = 0;  ///< It owns what is launched from host.start_ns until this.
  /// From the first start to the last end of the work that it owns, which can be long after `host`.
  /// Under Basis::kHost that is host work. Empty if it owns none.
  std::optional<Interval> device;
  /// From its start to the next step's, or with no next step to its own end. It starts with its
  /// range, or when the device gets to it if that is later.
  Interval time;
  bool is_whole = true;  ///< False if the capture ended before the step did. Means leave it out.
};

using StepIndex = std::uint32_t;
inline constexpr StepIndex kNoStep = std::numeric_limits<StepIndex>::max();

struct RankSteps {
  std::vector<Step> steps;           ///< In time order. None lies within another.
  std::int64_t unlaunched_work = 0;  ///< Device events in no step for want of a launch.
  /// The rank records no launch at all, so its device work went to the step in which it starts.
  bool is_by_time = false;
};

struct Steps {
  std::vector<RankSteps> ranks;     ///< One for each of run.ranks.
  bool are_forward_passes = false;  ///< Those of an inference server.
};

/// Steps are the host ranges called `name`, "name#N" or "name N". With no name they are
/// "ProfilerStep#N", a server's forward passes or JAX's steps; in a run of `weft bench`, the
/// outermost ranges of the calling thread.
Steps find_steps(const Ranks& ranks, std::string_view name);

/// Tells an event's index in a rank's steps, quickest in time order. Host work belongs to the step
/// in which it starts, on any thread, and device work to the step of its launch.
class StepOwners {
 public:
  StepOwners(const RankView& view, const RankSteps& found) : view_(view), found_(found) {}

  /// kNoStep for an event that is no work.
  StepIndex of(EventId event);
  /// The step that owns what is launched then.
  StepIndex at(std::int64_t time_ns);

 private:
  const RankView& view_;
  const RankSteps& found_;
  std::size_t after_ = 0;
};

/// By event: StepOwners::of(), with a step also for the events that are no work, by the same rules.
std::vector<StepIndex> find_all_owners(const RankView& view, const RankSteps& found);

}  // namespace weft::analysis
