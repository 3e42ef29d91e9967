#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "profiler/analysis/analysis.h"
#include "profiler/analysis/diff/sweep.h"

namespace weft::analysis {

/// A step, or a whole trace. Its time is that on the rank whose mean is longest, so that a stall
/// which ranks see in different steps counts once. The rest are means over the ranks.
struct Sample {
  std::int64_t number = 0;
  double time_ns = 0;
  double compute_ns = 0;
  double comm_ns = 0;
  double exposed_comm_ns = 0;
};

/// What a kernel or a collective takes on the mean rank, in the mean sample.
struct Usage {
  double calls = 0;
  double total_ns = 0;
  double exposed_ns = 0;

  void add(const Usage& other, double weight = 1) {
    calls += weight * other.calls;
    total_ns += weight * other.total_ns;
    exposed_ns += weight * other.exposed_ns;
  }
};

using OpAndBytes = std::pair<Op, std::optional<std::int64_t>>;

struct Profile {
  std::vector<Sample> samples;
  std::map<std::string, Usage> kernels;  ///< Compute and local copies, by name.
  std::map<OpAndBytes, Usage> collectives;
  std::map<std::string, Usage> host_ranges;
};

/// A step that takes this many usual ones is an outlier, or warm-up if it leads.
inline constexpr double kOutlierFactor = 1.5;

/// All that a comparison needs of a run. It is small and refers to nothing, so two large runs need
/// not be in memory at once.
struct RunSummary {
  std::string name;
  model::Attributes attributes;
  std::vector<model::Warning> warnings;
  std::int64_t ranks = 0;
  std::string world_size;         ///< Empty if unknown.
  std::set<std::string> devices;  ///< The models that the trace names.
  bool has_device_work = false;

  std::int64_t empty_ranks = 0;
  std::optional<std::int64_t> fewest_steps;  ///< Whole ones, on any other rank.
  double least_comm_share = 1;  ///< Of a rank's steps, or else of its trace, with communication.
  bool has_forward_passes = false;  ///< Its steps are a server's, which may wait for requests.

  Profile steps;  ///< Of the whole steps in the window.
  /// The leading ones that each take far longer than all later ones, and are no more than those.
  std::size_t warm_up_steps = 0;
  Profile later_steps;  ///< Without those, or else without the first.
  Profile whole;        ///< One sample, or none if the window holds no work.
  std::vector<SweepPoint> sweep;
};

RunSummary summarise_run(const Analysis& analysis, Interval window = kAllTime);

}  // namespace weft::analysis
