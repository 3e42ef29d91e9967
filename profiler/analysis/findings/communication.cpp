// Findings about transfers. Each piece of advice is one that was replayed, and gained.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "profiler/analysis/findings/search.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

constexpr double kMiB = 1 << 20;
/// How far from today's size the buckets that are tried lie.
constexpr std::array kBucketFactors = {1.0 / 16, 1.0 / 4, 4.0, 16.0, 64.0};
/// A smaller transfer is mostly latency on any link, so fewer bytes would not help it.
constexpr std::int64_t kLeastBytesToShrink = 256 << 10;

/// The calls of one op from one issuer, with their exposed transfers as a mean over the ranks.
struct CallSet {
  const Call* example = nullptr;
  std::array<double, kCauses.size()> causes_ns{};
  double exposed_ns = 0;
  double observed_ns = 0;
  std::set<std::uint32_t> ranks;
  std::int64_t most_bytes = 0;
  std::uint32_t worst_rank = 0;
  ExposedPiece worst;
};

/// The most exposed first.
std::vector<CallSet> group_calls(const Report& report) {
  const auto mean = [&](std::int64_t ns) {
    return static_cast<double>(ns) / static_cast<double>(report.counted_ranks);
  };
  std::map<CallKind, CallSet> sets;
  for (std::uint32_t rank = 0; rank < report.ranks.size(); ++rank) {
    if (!report.ranks[rank].counts()) continue;
    for (const auto& [kind, own] : report.ranks[rank].exposure.transfers) {
      CallSet& set = sets[kind];
      for (std::size_t cause = 0; cause < own.causes.size(); ++cause) {
        set.causes_ns[cause] += mean(own.causes[cause].ns);
        set.exposed_ns += mean(own.causes[cause].ns);
        set.observed_ns += mean(own.causes[cause].observed_ns);
      }
      set.ranks.insert(rank);
      set.most_bytes = std::max(set.most_bytes, own.most_bytes);
      if (own.longest.time.length_ns() <= set.worst.time.length_ns()) continue;
      set.example = &report.collectives->call({rank, own.longest.call});
      set.worst = own.longest;
      set.worst_rank = rank;
    }
  }
  std::vector<CallSet> sorted;
  for (auto& entry : sets) {
    if (entry.second.example != nullptr) sorted.push_back(std::move(entry.second));
  }
  std::ranges::stable_sort(sorted, std::greater(), &CallSet::exposed_ns);
  return sorted;
}

/// "all_reduce of up to 4 MiB from DDP's gradient buckets"
std::string describe_calls(const CallSet& set) {
  const Call& call = *set.example;
  std::string text = call.op == Op::kUnknown ? "communication" : op_name(call.op);
  if (set.most_bytes > 0) text += " of up to " + model::format_bytes(set.most_bytes);
  if (call.is_gradient_bucket) return text + " from DDP's gradient buckets";
  return call.issuer.empty() ? text : text + " from " + brief_name(call.issuer);
}

struct Cure {
  std::int64_t gain_ns = 0;
  std::string advice;
  const char* kind = nullptr;  ///< If it is not that of the cause.
};

/// Those of the example's set.
Edit scale_calls(const Call& example, double factor) {
  return {[&example, factor](RankScenario& scenario) {
    const RankGraph& graph = scenario.graph();
    std::vector<EventId> events;
    for (const Call& call : graph.calls.calls) {
      if (call.op == example.op && call.is_gradient_bucket == example.is_gradient_bucket)
        events.insert(events.end(), call.events.begin(), call.events.end());
    }
    std::ranges::sort(events);
    for (NodeId id = 0; id < graph.first_host; ++id) {
      const Node& node = graph.nodes[id];
      if (node.work == Work::kCommunication && std::ranges::binary_search(events, node.event))
        scenario.durations_ns[id] *= factor;
    }
    return std::ssize(events);
  }};
}

Cure cure_buckets(const FindingSearch& search, const CallSet& set) {
  const Latencies latencies(search.analysis);
  std::vector<double> sizes_mb;
  std::vector<Scenario> changes;
  for (const double factor : kBucketFactors) {
    const double mb =
        std::max(std::round(factor * static_cast<double>(set.most_bytes) / kMiB), 1.0);
    if ((mb * kMiB > static_cast<double>(set.most_bytes)) != (factor > 1)) continue;
    sizes_mb.push_back(mb);
    changes.push_back({resize_buckets(latencies, search.report.overlap_cost, mb * kMiB)});
  }
  changes.push_back({Edit{skip_repeated_buckets}});
  const std::vector<std::int64_t> gains_ns = search.gains_ns(changes);
  Cure best{gains_ns.back(),
            "Each micro-batch reduces all gradients. Run all but the last under `with "
            "model.no_sync():`."};
  if (search.matters(best.gain_ns)) return best;
  for (std::size_t i = 0; i < sizes_mb.size(); ++i) {
    const double mb = sizes_mb[i];
    const bool is_larger = mb * kMiB > static_cast<double>(set.most_bytes);
    const std::int64_t gain_ns = gains_ns[i];
    if (gain_ns <= best.gain_ns) continue;
    best = {gain_ns,
            is_larger
                ? fmt::format(
                      "Raise DDP's bucket_cap_mb to about {}: each bucket pays a fixed cost.", mb)
                : fmt::format("Lower DDP's bucket_cap_mb to about {}, so that more is sent during "
                              "the backward pass.",
                              mb),
            is_larger ? kSmallRunsFinding : nullptr};
  }
  return best;
}

Cure choose_cure(const FindingSearch& search, const CallSet& set, std::int64_t most_ns,
                 std::int64_t halved_ns) {
  const Call& call = *set.example;
  const Analysis& analysis = search.analysis;
  Cure cure;
  if (call.is_gradient_bucket && set.most_bytes > 0) cure = cure_buckets(search, set);
  if (call.op == Op::kAllGather &&
      std::ranges::any_of(analysis.roles(), [](auto& role) { return role.is(Tag::kFsdp); })) {
    cure = {search.gain_ns({Edit{prefetch_gathers}}),
            "Gather the next layer during this one: FSDP's forward_prefetch=True and "
            "BackwardPrefetch.BACKWARD_PRE, or "
            "FSDP2's set_modules_to_forward_prefetch()."};
  }
  if (search.matters(cure.gain_ns)) return cure;
  const bool is_wide = model::element_type(call.dtype).value_or(model::ElementType{}).bytes >= 4;
  const char* how = "a faster link or a collective made for these sizes";
  if (set.most_bytes >= kLeastBytesToShrink) {
    how = call.is_gradient_bucket && is_wide ? "register DDP's bf16_compress_hook"
          : is_wide                          ? "send it in bfloat16, or use a faster link"
                                             : "send less, or use a faster link";
  } else if (set.most_bytes > 0 || call.op == Op::kBarrier) {
    how = "these sizes pay mostly latency, so make half as many calls";
  }
  return {halved_ns,
          fmt::format(
              "Halve its time: {}. Hiding all of it behind independent work would gain at most {}.",
              how, model::format_duration(most_ns))};
}

void add_exposed_calls(FindingSearch& search, const CallSet& set) {
  // By Cause. Where the host launches too late, the transfer is not what holds the step.
  constexpr std::array<std::pair<const char*, const char*>, kCauses.size()> kWords = {{
      {"", ""},
      {"compute_stream", "It is queued on the compute stream, so nothing can run beside it."},
      {"result_needed", "Compute stands still until it ends, since it waits for the result."},
      {"late_launch", "The host launches nothing to run beside it."},
      {"unknown_cause", "No compute runs beside it, for no cause that the trace shows."},
  }};
  const std::vector<std::int64_t> gains_ns =
      search.gains_ns({{scale_calls(*set.example, 0)}, {scale_calls(*set.example, 0.5)}});
  if (!search.matters(gains_ns[0])) return;
  Cure cure = choose_cure(search, set, gains_ns[0], gains_ns[1]);
  if (!search.matters(cure.gain_ns)) return;
  const auto& [kind, why] =
      kWords.at(std::ranges::max_element(set.causes_ns) - set.causes_ns.begin());
  const Collectives& all = *search.analysis.collectives();
  const std::uint32_t collective = all.call({set.worst_rank, set.worst.call}).collective;
  const bool has_all_peers = all.matched[collective].is_complete;
  Finding finding{
      cure.kind != nullptr ? cure.kind : kind,
      fmt::format(
          "The step waits for {}. {}{}", describe_calls(set), why,
          has_all_peers
              ? ""
              : " Not all of its peers' calls were found, so this may be waiting for a straggler."),
      std::move(cure.advice),
      2 * set.observed_ns > set.exposed_ns ? Certainty::kObserved : Certainty::kInferred,
      static_cast<std::int64_t>(set.exposed_ns),
      cure.gain_ns,
      {set.ranks.begin(), set.ranks.end()}};
  search.show(finding, {set.worst_rank, set.worst.event});
  if (set.worst.cause != Cause::kUnknown) search.show(finding, {set.worst_rank, set.worst.other});
  search.findings.push_back(std::move(finding));
}

Edit scale_compute_beside_transfers(double factor) {
  return {[factor](RankScenario& scenario) {
    const RankGraph& graph = scenario.graph();
    const RankView& view = *graph.view;
    const auto is_beside = [&](EventId event) {
      const Interval time = view.time_of(event);
      return 2 * view.activity().communication.covered_ns(time) >= time.length_ns();
    };
    for (NodeId id = 0; id < graph.first_host; ++id) {
      if (graph.nodes[id].work == Work::kCompute && is_beside(graph.nodes[id].event))
        scenario.durations_ns[id] *= factor;
    }
    scale_host(scenario, factor, [&](const HostPiece& piece) {
      return piece.kind == TimeKind::kCompute && is_beside(piece.event);
    });
    return 1;
  }};
}

void add_overlap_cost(FindingSearch& search) {
  const OverlapCost& cost = search.report.overlap_cost;
  if (!cost.estimate || !search.could_matter(cost.estimate->cost_ns / search.report.counted_ranks))
    return;
  const double factor =
      1 - static_cast<double>(cost.estimate->cost_ns) / static_cast<double>(cost.overlapped_ns);
  const std::int64_t gain_ns = search.gain_ns({scale_compute_beside_transfers(factor)});
  if (!search.matters(gain_ns)) return;
  const KernelSlowdown& kernel = cost.kernels.front();
  Finding finding{
      "overlap_slowdown",
      fmt::format("Kernels take {:.2f}x as long beside communication as like ones do alone "
                  "(quartiles {:.2f}x and {:.2f}x; "
                  "{:.0f}% of overlapped time was compared). {} loses the most.",
                  cost.estimate->slowdown, cost.estimate->low, cost.estimate->high,
                  cost.coverage_pct(), brief_name(search.analysis.run().labels[kernel.label].name)),
      search.analysis.ranks()[kernel.slow.rank].on_device()
          ? "Leave communication fewer SMs (NCCL_MAX_CTAS), or move it to the copy engines."
          : "On a CPU, overlap pays only with cores to spare: leave each rank one for "
            "communication.",
      Certainty::kInferred,
      cost.estimate->cost_ns / search.report.counted_ranks,
      gain_ns,
      {kernel.slow.rank}};
  search.show(finding, kernel.slow);
  finding.evidence.push_back(kernel.solo);
  search.findings.push_back(std::move(finding));
}

}  // namespace

void find_slow_communication(FindingSearch& search) {
  // Where nothing is computed at all, as in a benchmark, nothing could have hidden anything.
  const bool computes = std::ranges::any_of(
      search.report.ranks, [](const RankReport& rank) { return rank.own_compute_ns > 0; });
  if (computes && search.could_matter(search.report.path.of(TimeKind::kCommunication))) {
    for (const CallSet& set : group_calls(search.report)) {
      if (search.could_matter(static_cast<std::int64_t>(set.exposed_ns)))
        add_exposed_calls(search, set);
    }
  }
  add_overlap_cost(search);
}

void add_predictions(FindingSearch& search) {
  using model::format_duration;
  for (const Prediction& one : search.report.predictions) {
    if (one.is_bound || !search.matters(one.saving().ns)) continue;
    const bool coalesces = one.kind == kCoalescing;
    if (coalesces && std::ranges::count(search.findings, kSmallRunsFinding, &Finding::kind) > 0)
      continue;
    search.findings.push_back(
        {coalesces ? kSmallRunsFinding : one.kind,
         fmt::format("{}: {} would take {} ({} to {}) instead of {}. {}", one.what,
                     one.steps > 0 ? "a step" : "it all", format_duration(one.after.ns),
                     format_duration(one.after.low_ns), format_duration(one.after.high_ns),
                     format_duration(one.before_ns), one.caveat),
         one.advice, Certainty::kPredicted, one.total_saving_ns, one.saving().ns, one.ranks,
         one.evidence, one.window});
  }
}

}  // namespace weft::analysis
