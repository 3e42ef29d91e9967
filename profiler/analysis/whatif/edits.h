#pragma once

#include <span>
#include <string_view>

#include "profiler/analysis/analysis.h"
#include "profiler/analysis/graph/replay.h"

/// What a change does to the durations of a scenario. docs/what-if.md has each one's method. Those
/// that return a count give the events or calls that they changed. Ranks are indices into
/// run.ranks.
namespace weft::analysis {

/// `what` is "communication", "compute", "host", "data_loading", or a pattern as in a user's rule.
std::int64_t scale_time(const Analysis& analysis, Scenario& scenario, std::uint32_t rank,
                        std::string_view what, double factor);

/// Multiplies the host's time in the pieces that `is_wanted`.
void scale_host(Scenario& scenario, std::uint32_t rank, double factor,
                const std::function<bool(const HostPiece&)>& is_wanted);

/// What a rank spends on one thing, beside the median of its peers. Both are sums over the trace.
struct Excess {
  std::optional<model::LabelId> label;  ///< Empty for time with nothing recorded.
  TimeKind kind = TimeKind::kHost;
  double own_ns = 0;
  double peers_ns = 0;
  EventId longest = kNoEvent;
  Interval longest_time;  ///< On aligned clocks.
};

/// Gives a rank's own work the times of the ranks that it shares collectives with, but for those of
/// `others`. Returns what differs, the largest excess first; nothing if it has no such peers.
std::vector<Excess> make_like_peers(const Analysis& analysis, Scenario& scenario,
                                    std::uint32_t rank, std::span<const std::uint32_t> others = {});

/// Moves each rank's start back to that of the rank that began first.
void start_together(const Analysis& analysis, Scenario& scenario);

/// Gives the nth run of a kernel or operator its mean time over the ranks. Returns the one whose
/// times differ most.
std::optional<model::LabelId> even_out_ranks(const Analysis& analysis, Scenario& scenario);

/// The time of a rank's compute, as traced.
double compute_time_ns(const Analysis& analysis, std::uint32_t rank);

/// Whether some calls have too few sizes to tell their latency, which the next two need.
bool is_latency_assumed(const Analysis& analysis);

/// Multiplies the rate at which bytes move. Each call's latency stays.
std::int64_t scale_bandwidth(const Analysis& analysis, Scenario& scenario, double factor);

/// Merges or splits DDP's gradient buckets, so that they hold about this much.
std::int64_t resize_buckets(const Analysis& analysis, Scenario& scenario, double bytes);

/// Where a step reduces the same buckets several times, leaves only the last time.
std::int64_t skip_repeated_buckets(const Analysis& analysis, Scenario& scenario);

/// Starts each all-gather when the one before it has ended, ahead of other communication.
std::int64_t prefetch_gathers(const Analysis& analysis, Scenario& scenario);

}  // namespace weft::analysis
