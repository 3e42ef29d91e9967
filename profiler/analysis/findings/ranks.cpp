// Findings about ranks that others wait for. Some rank is always last, so one is named only if
// giving it its peers' times makes the step shorter. A rank that only passes a delay on never is.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "profiler/analysis/findings/search.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

using model::format_count;
using model::format_duration;

/// Each costs a few replays, and a longer list is no advice.
constexpr std::size_t kRanksTried = 4;
/// With fewer collectives, nothing shows whether a rank keeps up after the first.
constexpr std::size_t kCallsToShowStart = 4;
/// A rank that comes last to most calls still only started late, if this much of its lateness was
/// there when its capture began.
constexpr double kStartShare = 0.9;

constexpr const char* kBalanceExperts =
    "Balance the tokens over the experts: an auxiliary loss, a capacity factor, or copies of the "
    "busy experts.";

bool only_started_late(const Collectives& all, const LateRank& late) {
  const std::size_t calls = all.ranks[late.rank_index].calls.size();
  return late.brought_in_ns > 0 && calls >= kCallsToShowStart &&
         (2 * late.collectives.size() <= calls ||
          static_cast<double>(late.brought_in_ns) >=
              kStartShare * static_cast<double>(late.late_ns));
}

bool was_behind_before(const Collectives& all, const LateRank& late) {
  return !only_started_late(all, late) && 2 * late.brought_in_ns > late.late_ns;
}

/// The exposed waiting in some collectives, as a mean over the ranks.
std::int64_t waiting_for_ns(const Report& report,
                            const std::function<bool(const Collective&)>& is_meant) {
  double total_ns = 0;
  for (std::uint32_t rank = 0; rank < report.ranks.size(); ++rank) {
    if (!report.ranks[rank].counts()) continue;
    const std::vector<std::int64_t>& waits_ns = report.ranks[rank].exposure.peer_waits_ns;
    for (std::uint32_t call = 0; call < waits_ns.size(); ++call) {
      const std::uint32_t index = report.collectives->call({rank, call}).collective;
      if (waits_ns[call] > 0 && index != kNoIndex && is_meant(report.collectives->matched[index]))
        total_ns += static_cast<double>(waits_ns[call]);
    }
  }
  return static_cast<std::int64_t>(total_ns / static_cast<double>(report.counted_ranks));
}

/// Shows the first and the last call of the collective with the longest wait.
Finding waiting_finding(const FindingSearch& search, std::string_view kind, std::int64_t gain_ns,
                        const std::function<bool(const Collective&)>& is_meant) {
  const Collectives& all = *search.report.collectives;
  Finding finding{.kind = std::string(kind),
                  .certainty = Certainty::kObserved,
                  .cost_ns = waiting_for_ns(search.report, is_meant),
                  .gain_ns = gain_ns};
  const Collective* worst = nullptr;
  for (const Collective& one : all.matched) {
    if (!one.last_rank_index || !is_meant(one)) continue;
    if (!one.is_complete) finding.certainty = Certainty::kInferred;
    if (worst == nullptr || one.late_ns > worst->late_ns) worst = &one;
  }
  if (worst == nullptr) return finding;
  const auto [last, first] =
      std::ranges::minmax(worst->calls, {}, [&](CallRef ref) { return all.call(ref).wait_ns; });
  for (const CallRef ref : {first, last})
    search.show(finding, {ref.rank_index, all.call(ref).events[0]});
  return finding;
}

std::string excess_text(const FindingSearch& search, std::uint32_t rank, const Excess& excess) {
  const auto steps = static_cast<double>(search.analysis.steps().ranks[rank].steps.size());
  const auto text = [&](double ns) {
    return format_duration(static_cast<std::int64_t>(ns / std::max(steps, 1.0)));
  };
  std::string what = excess.kind == TimeKind::kUnknown ? "in gaps that nothing explains"
                                                       : "on the host with nothing recorded";
  if (excess.label) what = "in " + brief_name(search.analysis.run().labels[*excess.label].name);
  if (excess.kind == TimeKind::kDataLoading) what = "in its data loader";
  if (excess.kind == TimeKind::kCompute && !excess.label) what = "computing";
  const bool on_host = excess.longest != kNoEvent &&
                       !search.analysis.ranks().load(rank)->role_of(excess.longest).device;
  return fmt::format(
      "it spends {}{} {}{}, and its peers {}", text(excess.own_ns), steps > 0 ? " a step" : "",
      what, on_host ? search.line_text({rank, excess.longest}) : "", text(excess.peers_ns));
}

/// All compute counts as one cause, under the name that has most of it if there is one. Host time
/// counts only as far as the path holds it: a host that runs ahead delays nothing.
Excess main_excess(const FindingSearch& search, std::uint32_t rank,
                   const std::vector<Excess>& all) {
  Excess compute{.kind = TimeKind::kCompute};
  const auto over_ns = [](const Excess& one) { return one.own_ns - one.peers_ns; };
  for (const Excess& one : all) {
    if (one.kind != TimeKind::kCompute) continue;
    if (compute.longest == kNoEvent)
      compute = {std::nullopt, one.kind, 0, 0, one.longest, one.longest_time};
    compute.own_ns += one.own_ns;
    compute.peers_ns += one.peers_ns;
  }
  const auto weight = [&](const Excess& one) {
    return std::min(
        over_ns(one),
        static_cast<double>(search.report.path.ranks[rank][static_cast<std::size_t>(one.kind)]));
  };
  const Excess& most = *std::ranges::max_element(all, {}, weight);
  const bool is_spread = most.kind == TimeKind::kCompute ? 2 * over_ns(most) < over_ns(compute)
                                                         : weight(most) < weight(compute);
  return is_spread ? compute : most;
}

std::string advice_for(const FindingSearch& search, std::uint32_t rank, const Excess& excess) {
  const std::string name = rank_text(search.analysis.run(), rank);
  if (excess.kind == TimeKind::kCompute) {
    return fmt::format(
        "Give rank {} the same work as its peers: check its batch, sequence lengths and shard. If "
        "they are equal, {}.",
        name,
        search.analysis.ranks()[rank].on_device()
            ? "its GPU is slow: check its clocks and temperature"
            : "check what shares its CPU");
  }
  if (excess.kind == TimeKind::kDataLoading)
    return fmt::format("Look at rank {}'s data: its files, its disk and its loader's workers.",
                       name);
  if (!excess.label) {
    return fmt::format(
        "Its longest pause is {}. Suspect Python's garbage collection (gc.freeze(), gc.disable()), "
        "logging or a "
        "shared core; with_stack=True shows the code.",
        format_duration(excess.longest_time.length_ns()));
  }
  return fmt::format("Take that work out of rank {}'s step, or spread it over the ranks.", name);
}

/// Work that is moved to the peers gains less than work that goes away, most so in a small job.
std::string sharing_text(const FindingSearch& search, std::int64_t gain_ns) {
  const std::int64_t shared_ns = search.gain_ns({search.mean_runs().even_out()});
  if (shared_ns <= 0 || !search.matters(gain_ns - shared_ns)) return "";
  return fmt::format(" If the peers must take over its extra work, the gain is {}.",
                     format_duration(shared_ns));
}

void add_late_rank(FindingSearch& search, const LateRank& late, const std::vector<Excess>& excesses,
                   std::int64_t gain_ns) {
  const Collectives& all = *search.report.collectives;
  const std::uint32_t rank = late.rank_index;
  Finding finding = waiting_finding(search, kLateRankFinding, gain_ns, [&](const Collective& one) {
    return one.last_rank_index == rank && !one.is_point_to_point;
  });
  const auto shared = std::ranges::count_if(all.ranks[rank].calls, [&](const Call& call) {
    return call.collective != kNoIndex && call.wait_ns &&
           !all.matched[call.collective].is_point_to_point;
  });
  const std::string name = rank_text(search.analysis.run(), rank);
  const std::string last = fmt::format("It came last to {} of {} collective{}.",
                                       format_count(std::ssize(late.collectives)),
                                       format_count(shared), shared == 1 ? "" : "s");
  finding.ranks = {rank};
  if (excesses.empty() || was_behind_before(all, late)) {
    finding.message =
        fmt::format("Rank {} is late: it was {} behind already when its capture began. {}", name,
                    format_duration(late.brought_in_ns), last);
    finding.advice = fmt::format(
        "Capture several steps, to see whether rank {} is always behind or only started late.",
        name);
  } else {
    const Excess excess = main_excess(search, rank, excesses);
    finding.message = fmt::format("Rank {} is a straggler: {}. {}", name,
                                  excess_text(search, rank, excess), last);
    finding.advice = advice_for(search, rank, excess);
    if (excess.kind == TimeKind::kCompute) finding.advice += sharing_text(search, gain_ns);
    if (excess.kind != TimeKind::kCompute) finding.window = excess.longest_time;
    if (excess.longest != kNoEvent && excess.kind != TimeKind::kCompute)
      finding.evidence = {{rank, excess.longest}};
    // The finding about that kind of time has said it already.
    const auto said =
        std::ranges::find(search.findings, time_kind_name(excess.kind), &Finding::kind);
    finding.is_repeat = said != search.findings.end();
    if (finding.is_repeat) finding.gain_ns = std::min(gain_ns, said->gain_ns);
  }
  if (finding.certainty == Certainty::kInferred)
    finding.message += " A rank that is not here may have been later still.";
  search.findings.push_back(std::move(finding));
}

/// Whether a rank is sent far more than the mean one in all-to-alls, as busy experts are.
bool has_busy_experts(const Collectives& all, std::uint32_t rank) {
  constexpr double kLeastTimesMean = 1.1;  // Routing that is balanced stays within a few percent.
  std::vector<double> bytes(all.ranks.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    for (const Call& call : all.ranks[i].calls) {
      if (op_family(call.op) == Op::kAllToAll)
        bytes[i] += static_cast<double>(call.bytes.value_or(0));
    }
  }
  return bytes[rank] * static_cast<double>(bytes.size()) >
         kLeastTimesMean * std::reduce(bytes.begin(), bytes.end());
}

/// Work that is taken from a busy expert goes to the others, so this cure is to share it evenly.
bool add_busy_experts(FindingSearch& search, const LateRank& late) {
  const std::uint32_t rank = late.rank_index;
  if (!has_busy_experts(*search.report.collectives, rank)) return false;
  const std::int64_t gain_ns = search.gain_of_fault_ns({search.mean_runs().even_out()});
  if (gain_ns == 0) return false;
  Finding finding = waiting_finding(search, kLateRankFinding, gain_ns, [&](const Collective& one) {
    return one.last_rank_index == rank;
  });
  finding.ranks = {rank};
  finding.message = fmt::format(
      "Rank {} is a straggler: it gets more than its share of the all-to-alls' data, as busy "
      "experts do, and computes longer.",
      rank_text(search.analysis.run(), rank));
  finding.advice = kBalanceExperts;
  search.findings.push_back(std::move(finding));
  return true;
}

std::vector<const LateRank*> ranks_to_try(const FindingSearch& search) {
  std::vector<const LateRank*> tried;
  for (const LateRank& late : search.report.collectives->late_ranks) {
    if (search.could_matter(late.late_ns)) tried.push_back(&late);
  }
  // Those that pass a delay on are waited for too, but the path runs through its source.
  std::ranges::stable_sort(tried, std::greater(), [&](const LateRank* late) {
    const KindTimes& times = search.report.path.ranks[late->rank_index];
    return std::reduce(times.begin(), times.end()) -
           times[static_cast<std::size_t>(TimeKind::kCommunication)];
  });
  tried.resize(std::min(tried.size(), kRanksTried));
  return tried;
}

/// The ranks that compute enough longer than the quick members of one of their groups. The quick
/// ones are the lower quartile, since a whole host can be slow.
std::vector<std::uint32_t> find_slow_computers(const FindingSearch& search) {
  const Collectives& all = *search.report.collectives;
  std::vector<double> times_ns;  // Of a step.
  for (const RankFacts& rank : search.analysis.ranks()) {
    const std::size_t steps =
        search.clock.has_steps() ? search.analysis.steps().ranks[rank.index].steps.size() : 1;
    times_ns.push_back(search.report.ranks[rank.index].own_compute_ns /
                       static_cast<double>(std::max<std::size_t>(steps, 1)));
  }
  std::set<std::uint32_t> groups;
  std::set<std::uint32_t> slow;
  for (const Collective& one : all.matched) {
    if (one.is_point_to_point || one.calls.size() < 2 || !groups.insert(one.group).second) continue;
    std::vector<double> members_ns;
    members_ns.reserve(one.calls.size());
    for (const CallRef ref : one.calls) members_ns.push_back(times_ns[ref.rank_index]);
    std::ranges::sort(members_ns);
    const double quick_ns = members_ns[(members_ns.size() - 1) / 4];
    for (const CallRef ref : one.calls) {
      if (search.matters(static_cast<std::int64_t>(times_ns[ref.rank_index] - quick_ns)))
        slow.insert(ref.rank_index);
    }
  }
  return {slow.begin(), slow.end()};
}

/// Of several slow ranks, curing one gains nothing, and most of them never come last.
void add_slow_set(FindingSearch& search) {
  const Collectives& all = *search.report.collectives;
  if (search.analysis.ranks().size() < 3 || all.late_ranks.empty()) return;
  const std::vector<std::uint32_t> slow = find_slow_computers(search);
  if (slow.size() < 2 || has_busy_experts(all, all.late_ranks[0].rank_index)) return;
  double own_ns = 0;
  double peers_ns = 0;
  const LikePeers like = make_like_peers(search.analysis, slow);
  for (const std::vector<Excess>& excesses : like.excesses) {
    for (const Excess& excess : excesses) {
      if (excess.kind != TimeKind::kCompute) continue;
      own_ns += excess.own_ns;
      peers_ns += excess.peers_ns;
    }
  }
  const std::int64_t gain_ns = search.gain_of_fault_ns({like.edit});
  if (gain_ns == 0 || peers_ns == 0) return;
  Finding finding = waiting_finding(search, kLateRankFinding, gain_ns, [&](const Collective& one) {
    return !one.is_point_to_point &&
           std::ranges::binary_search(slow, one.last_rank_index.value_or(kNoIndex));
  });
  finding.ranks = slow;
  finding.message = fmt::format(
      "The others wait for {}, which compute {:.2f} times as long as their peers. The gain needs "
      "all of them fixed.",
      ranks_text(search.analysis.run(), slow), own_ns / peers_ns);
  finding.advice =
      "Give them the same work as their peers: check their batches, sequence lengths and shards. "
      "If those are equal, "
      "look at what these ranks share, such as a host's cooling or power limit.";
  search.findings.push_back(std::move(finding));
}

bool is_named_late(const FindingSearch& search, std::uint32_t rank) {
  return std::ranges::any_of(search.findings, [&](const Finding& one) {
    return one.kind == kLateRankFinding && std::ranges::binary_search(one.ranks, rank);
  });
}

void add_late_ranks(FindingSearch& search) {
  const Collectives& all = *search.report.collectives;
  for (const LateRank* late : ranks_to_try(search)) {
    if (is_named_late(search, late->rank_index) || add_busy_experts(search, *late)) continue;
    const LikePeers like = make_like_peers(search.analysis, {late->rank_index});
    Scenario cure = {like.edit};
    if (was_behind_before(all, *late)) cure.push_back(start_together(search.analysis));
    std::int64_t gain_ns = search.gain_of_fault_ns(cure);
    // An earlier finding may have the same cause, and the rank is still the late one.
    const auto is_its_own = [&](const Finding& one) {
      return one.ranks == std::vector{late->rank_index};
    };
    if (gain_ns == 0 && std::ranges::any_of(search.findings, is_its_own))
      gain_ns = search.gain_ns(cure);
    if (search.matters(gain_ns)) add_late_rank(search, *late, like.excesses[0], gain_ns);
  }
}

void add_uneven_work(FindingSearch& search) {
  const Collectives& all = *search.report.collectives;
  const auto is_collective = [](const Collective& one) { return !one.is_point_to_point; };
  if (all.late_ranks.size() < 2 ||
      !search.could_matter(waiting_for_ns(search.report, is_collective)))
    return;
  if (std::ranges::count(search.findings, kLateRankFinding, &Finding::kind) > 0) return;
  const std::int64_t gain_ns = search.gain_of_fault_ns({search.mean_runs().even_out()});
  const auto label = gain_ns == 0 ? std::nullopt : search.mean_runs().most_uneven();
  if (!label) return;
  Finding finding = waiting_finding(search, "uneven_arrival", gain_ns, is_collective);
  const bool has_experts = std::ranges::any_of(
      all.totals, [](auto& total) { return op_family(total.op) == Op::kAllToAll; });
  finding.message = fmt::format(
      "The ranks take turns at coming last, since their work differs from call to call, most in "
      "{}.",
      brief_name(search.analysis.run().labels[*label].name));
  finding.advice = has_experts ? kBalanceExperts
                               : "Even out the work: pack or sort sequences by length, and bind "
                                 "each rank to cores of its own.";
  for (const LateRank& late : all.late_ranks) finding.ranks.push_back(late.rank_index);
  std::ranges::sort(finding.ranks);
  search.findings.push_back(std::move(finding));
}

void add_pipeline(FindingSearch& search) {
  const Analysis& analysis = search.analysis;
  const auto is_message = [](const Collective& one) { return one.is_point_to_point; };
  if (!search.could_matter(waiting_for_ns(search.report, is_message))) return;
  std::vector<double> times_ns;
  for (const RankReport& rank : search.report.ranks) times_ns.push_back(rank.own_compute_ns);
  const double mean_ns =
      std::reduce(times_ns.begin(), times_ns.end()) / static_cast<double>(times_ns.size());
  const auto slowest =
      static_cast<std::uint32_t>(std::ranges::max_element(times_ns) - times_ns.begin());
  const Edit balance = {[times_ns, mean_ns](RankScenario& scenario) {
    const double own_ns = times_ns[scenario.graph().rank()];
    return scale_time(scenario, time_kind_name(TimeKind::kCompute),
                      own_ns > 0 ? mean_ns / own_ns : 1);
  }};
  if (const std::int64_t gain_ns =
          is_named_late(search, slowest) ? 0 : search.gain_of_fault_ns({balance})) {
    Finding finding = waiting_finding(search, "slow_stage", gain_ns, is_message);
    finding.ranks = {slowest};
    finding.message = fmt::format(
        "The pipeline stage on rank {} computes {:.2f} times as long as the mean stage, and the "
        "others wait for it.",
        rank_text(analysis.run(), slowest), times_ns[slowest] / mean_ns);
    finding.advice = "Move layers from that stage to the others, until they take equally long.";
    search.findings.push_back(std::move(finding));
  }
  // With twice the micro-batches of half the size, filling and draining the pipeline take half as
  // long.
  const auto path_ns = static_cast<double>(search.report.path.of(TimeKind::kCompute));
  if (path_ns == 0) return;
  const std::size_t steps = analysis.steps().ranks[slowest].steps.size();
  const double share =
      search.clock.has_steps()
          ? static_cast<double>(search.clock.traced().periods.size()) / static_cast<double>(steps)
          : 1;
  const double factor = (std::min(share * times_ns[slowest], path_ns) + path_ns) / 2 / path_ns;
  const std::int64_t gain_ns = search.gain_ns({Edit{[factor](RankScenario& scenario) {
    return scale_time(scenario, time_kind_name(TimeKind::kCompute), factor);
  }}});
  if (!search.matters(gain_ns)) return;
  Finding finding = waiting_finding(search, "pipeline_bubble", gain_ns, is_message);
  finding.ranks.resize(times_ns.size());
  std::iota(finding.ranks.begin(), finding.ranks.end(), 0);
  finding.message =
      "Even the busiest stage stands idle while the pipeline fills and drains: a pipeline bubble, "
      "not a straggler.";
  finding.advice = "Use twice as many micro-batches of half the size, or an interleaved schedule.";
  search.findings.push_back(std::move(finding));
}

}  // namespace

void find_late_starts(FindingSearch& search) {
  const Collectives& all = *search.report.collectives;
  std::vector<const LateRank*> starters;
  for (const LateRank& late : all.late_ranks) {
    if (only_started_late(all, late)) starters.push_back(&late);
  }
  if (starters.empty()) return;
  std::ranges::stable_sort(starters, std::greater(), &LateRank::brought_in_ns);
  const std::uint32_t rank = starters[0]->rank_index;
  if (!search.could_matter(starters[0]->brought_in_ns)) return;
  const Edit cure = start_together(search.analysis);
  const std::int64_t gain_ns = search.gain_ns({cure});
  if (!search.matters(gain_ns)) return;
  Finding finding = waiting_finding(search, "late_start", gain_ns, [&](const Collective& one) {
    return one.last_rank_index == rank && 2 * one.brought_in_ns > one.late_ns;
  });
  finding.ranks = {rank};
  finding.message = fmt::format(
      "Rank {}'s capture began after its peers', and they waited for it once. That is usually the "
      "profiler's own start, and no part of a step.",
      rank_text(search.analysis.run(), rank));
  finding.advice =
      "Leave out the first step with --steps or --window, or start the profilers at a barrier.";
  search.findings.push_back(std::move(finding));
  search.start_from(cure, gain_ns);
}

void find_slow_ranks(FindingSearch& search) {
  add_slow_set(search);
  add_late_ranks(search);
  add_uneven_work(search);
  add_pipeline(search);
}

void find_hidden_slow_ranks(FindingSearch& search) {
  if (search.findings.empty()) return;
  const std::int64_t most_ns = std::ranges::max(search.findings, {}, &Finding::gain_ns).gain_ns;
  for (const LateRank* late : ranks_to_try(search)) {
    if (is_named_late(search, late->rank_index)) continue;
    const LikePeers like = make_like_peers(search.analysis, {late->rank_index});
    const std::int64_t gain_ns = search.gain_after_faults_ns({like.edit});
    if (!search.matters(gain_ns) || like.excesses[0].empty()) continue;
    add_late_rank(search, *late, like.excesses[0], std::min(gain_ns, most_ns));
    search.findings.back().message += " The gain comes only once the findings above are fixed.";
  }
}

}  // namespace weft::analysis
