#pragma once

#include <map>
#include <string_view>

#include "profiler/analysis/figures/overlap_cost.h"
#include "profiler/analysis/graph/scenario.h"

/// What a change does to a rank's durations. Ranks are indices into run.ranks.
namespace weft::analysis {

/// `what` is "communication", "compute", "host", "data_loading", or a pattern as in a user's rule.
std::int64_t scale_time(RankScenario& scenario, std::string_view what, double factor);

/// Multiplies the host's time in the pieces that `is_wanted`.
void scale_host(RankScenario& scenario, double factor,
                const std::function<bool(const HostPiece&)>& is_wanted);

/// The host goes on where it waited for the device.
std::int64_t cut_host_syncs(RankScenario& scenario);

/// What a rank spends on one thing, beside the median of its peers. Both are sums over the trace.
struct Excess {
  std::optional<model::LabelId> label;  ///< Empty for time with nothing recorded.
  TimeKind kind = TimeKind::kHost;
  double own_ns = 0;
  double peers_ns = 0;
  EventId longest = kNoEvent;
  Interval longest_time;  ///< On aligned clocks.
};

struct LikePeers {
  Edit edit;
  /// For each of the ranks: what differs, the largest excess first. Nothing if it has no peers.
  std::vector<std::vector<Excess>> excesses;
};

/// Gives the own work of each of `ranks`, which ascend, the times of the other ranks that it shares
/// collectives with.
LikePeers make_like_peers(const Analysis& analysis, const std::vector<std::uint32_t>& ranks);

/// Moves each rank's start back to that of the rank that began first.
Edit start_together(const Analysis& analysis);

/// The mean time over the ranks of the nth run of each kernel or operator.
class MeanRuns {
 public:
  explicit MeanRuns(const Analysis& analysis);

  /// Gives each run that time.
  Edit even_out() const;
  /// The kernel or operator whose times differ most.
  std::optional<model::LabelId> most_uneven() const;

 private:
  struct Runs {
    std::vector<double> sums_ns;
    double ranks = 0;
  };
  /// A kind and a name, and how often it runs.
  using Key = std::pair<std::uint64_t, std::size_t>;

  const Analysis& analysis_;
  std::shared_ptr<std::map<Key, Runs>> runs_ = std::make_shared<std::map<Key, Runs>>();
};

/// The time of a rank's compute, as traced.
double compute_time_ns(const RankGraph& graph);

/// The latency of each kind of call, from the trace.
class Latencies {
 public:
  explicit Latencies(const Analysis& analysis);

  bool is_assumed = false;  ///< Some kind of call has too few sizes to tell it.

  double of(const Call& call) const;

 private:
  using Key = std::pair<std::uint32_t, Op>;

  double fit(std::map<std::int64_t, std::vector<double>>& sizes);

  std::map<Key, double> latencies_ns_;
  bool on_device_ = false;
  double usual_ns_ = 0;
  double even_bytes_ = 0;
};

/// Multiplies the rate at which bytes move. Each call's latency stays.
Edit scale_bandwidth(const Latencies& latencies, double factor);

/// Merges or splits DDP's gradient buckets, so that they hold about this much.
Edit resize_buckets(const Latencies& latencies, const OverlapCost& overlap, double bytes);

/// Where a step reduces the same buckets several times, leaves only the last time.
std::int64_t skip_repeated_buckets(RankScenario& scenario);

/// Starts each all-gather when the one before it has ended, ahead of other communication.
std::int64_t prefetch_gathers(RankScenario& scenario);

}  // namespace weft::analysis
