#include "profiler/analysis/findings/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "profiler/analysis/findings/accounts.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

using model::format_count;
using model::format_duration;

/// "all_reduce of 4 MiB from DDP.backward"
std::string describe_calls(const CallShare& share) {
  const Call& call = *share.example;
  std::string text = call.op == Op::kUnknown ? "communication" : op_name(call.op);
  if (share.most_bytes && share.least_bytes && *share.most_bytes > 0) {
    const std::string most = model::format_bytes(*share.most_bytes);
    text += *share.least_bytes == *share.most_bytes ? " of " + most : " of up to " + most;
  }
  if (call.is_gradient_bucket) return text + " from DDP's gradient buckets";
  return call.issuer.empty() ? text : text + " from " + brief_name(call.issuer);
}

/// A sentence on which calls the account's time is in, with a blank before it.
std::string name_the_calls(const Account& account) {
  const CallShare* share = account.largest();
  if (share == nullptr) return "";
  const std::int64_t count = std::ssize(account.collectives);
  const std::string calls = count == 1 ? "one call" : format_count(count) + " calls";
  if (share->ns > 0.995 * account.ns && account.calls.size() > 1) {
    return fmt::format(" Nearly all of it is {}.", describe_calls(*share));
  }
  if (account.calls.size() == 1)
    return fmt::format(" It is {}, in {}.", describe_calls(*share), calls);
  return fmt::format(" Of the time in these {}, {} is {}.", calls,
                     percent_text(share->ns, account.ns), describe_calls(*share));
}

bool is_in_buckets(const Account& account) {
  const CallShare* share = account.largest();
  return share != nullptr && share->example->is_gradient_bucket;
}

/// Idle time does not excuse a cause: a profiler that slows the host adds much of it.
double least_cost_ns(const Report& report) {
  const double start_ns = mean_start_wait_ns(report);
  const double span_ns = static_cast<double>(report.mean_span_ns) - start_ns;
  const double limit_ns =
      std::max({1.0, 0.01 * span_ns, 0.03 * (span_ns - static_cast<double>(report.mean_idle_ns))});
  double exposed_ns = -start_ns;
  for (const CauseTotal& cause : report.causes) exposed_ns += static_cast<double>(cause.ns);
  // Where the exposed time matters as a whole, so does a large part of it.
  return exposed_ns < limit_ns ? limit_ns : std::min(limit_ns, exposed_ns / 4);
}

class FindingList {
 public:
  FindingList(const model::Run& run, const Report& report)
      : run_(run),
        report_(report),
        least_ns_(least_cost_ns(report)),
        ranks_(static_cast<double>(std::max<std::int64_t>(report.counted_ranks, 1))) {}

  std::vector<Finding> ranked(const RankViews& views) && {
    const Accounts accounts = book_exposure(views, report_, least_ns_ * ranks_);
    for (const auto& entry : accounts.late_ranks) add_late_rank(entry.first, entry.second);
    for (const auto& entry : accounts.late_starts) add_late_start(entry.first, entry.second);
    add_waiting(accounts);
    add_small_runs(accounts.small_runs);
    add_causes(accounts);
    add_overlap_cost();
    add_predictions();
    std::stable_sort(findings_.begin(), findings_.end(),
                     [](const Finding& a, const Finding& b) { return a.cost_ns > b.cost_ns; });
    return std::move(findings_);
  }

 private:
  bool matters(const Account& account) const { return account.ns >= least_ns_ * ranks_; }

  bool is_on_host(std::uint32_t rank) const {
    return report_.ranks[rank].figures.basis == Basis::kHost;
  }
  bool is_on_host(const Account& account) const {
    return !account.ranks.empty() && is_on_host(account.worst_rank);
  }

  Interval aligned_time(EvidenceEvent shown) const {
    return interval_of(run_.ranks[shown.rank].events, shown.event)
        .moved_by(report_.collectives->ranks[shown.rank].clock_offset_ns);
  }

  void show(Finding& finding, EvidenceEvent shown) const {
    const Interval time = aligned_time(shown);
    const Interval before = finding.evidence.empty() ? time : finding.window;
    finding.window = {std::min(before.start_ns, time.start_ns),
                      std::max(before.end_ns, time.end_ns)};
    finding.evidence.push_back(shown);
  }

  /// The cost, the ranks and the evidence come from the account.
  Finding& add(const Account& account, const char* kind, std::string message, std::string advice) {
    Finding finding{
        kind, std::move(message), std::move(advice),
        2 * account.observed_ns > account.ns ? Certainty::kObserved : Certainty::kInferred,
        static_cast<std::int64_t>(account.ns / ranks_)};
    for (const auto& entry : account.ranks) finding.ranks.push_back(entry.first);
    const ExposedPiece& worst = account.worst;
    show(finding, {account.worst_rank, worst.event});
    const bool blames_next = worst.cause != Cause::kUnknown && worst.other != kNoEvent;
    if (blames_next) show(finding, {account.worst_rank, worst.other});
    if (worst.cause == Cause::kPeerWait) show_last_call(finding, account);
    return findings_.emplace_back(std::move(finding));
  }

  void show_last_call(Finding& finding, const Account& account) const {
    const Collectives& all = *report_.collectives;
    const Call& waiting = all.call({account.worst_rank, account.worst.call});
    const Collective& collective = all.matched[waiting.collective];
    for (const CallRef ref : collective.calls) {
      if (ref.rank_index == collective.last_rank_index) {
        show(finding, {ref.rank_index, all.call(ref).events.front()});
      }
    }
  }

  void add_late_rank(std::uint32_t rank, const Account& account) {
    const Collectives& all = *report_.collectives;
    const auto late = std::find_if(all.late_ranks.begin(), all.late_ranks.end(),
                                   [&](const LateRank& one) { return one.rank_index == rank; });
    if (late == all.late_ranks.end()) return;
    const std::vector<Call>& calls = all.ranks[rank].calls;
    const auto shared = std::count_if(calls.begin(), calls.end(), [&](const Call& call) {
      if (call.collective == kNoIndex) return false;
      const Collective& collective = all.matched[call.collective];
      return collective.last_rank_index && !collective.is_point_to_point;
    });
    const std::string name = rank_text(run_, rank);
    std::string message = fmt::format(
        "Rank {} is late: it came last to {} of {} collective{}, and kept others waiting for {}.",
        name, format_count(std::ssize(late->collectives)), format_count(shared),
        shared == 1 ? "" : "s", format_duration(late->late_ns));
    message += describe_lateness(*late);
    const bool is_complete =
        std::all_of(account.collectives.begin(), account.collectives.end(),
                    [&](std::uint32_t id) { return all.matched[id].is_complete; });
    if (!is_complete) message += " A rank that is not here may have been later still.";
    Finding& finding = add(account, "late_rank", message, advise_on(*late, name));
    finding.ranks = {rank};
    if (!is_complete) finding.certainty = Certainty::kInferred;
  }

  void add_late_start(std::uint32_t rank, const Account& account) {
    if (!matters(account)) return;
    add(account, "late_start",
        fmt::format("Rank {}'s capture began after its peers', and they waited for it once. That "
                    "is usually the profiler's own start, and no part of a step.",
                    rank_text(run_, rank)),
        "Leave out the first step with --steps or --window, or start the profilers at a barrier.")
        .ranks = {rank};
  }

  static std::string describe_lateness(const LateRank& late) {
    std::string text;
    if (late.brought_in_ns > late.late_ns / 100) {
      text = fmt::format(
          " It brought {} of that ({}) into the capture.", format_duration(late.brought_in_ns),
          percent_text(static_cast<double>(late.brought_in_ns), static_cast<double>(late.late_ns)));
    }
    for (std::size_t i = 0; i < std::min<std::size_t>(late.instead.size(), 2); ++i) {
      const LateActivity& activity = late.instead[i];
      if (i > 0 && activity.total_ns < late.instead[0].total_ns / 4) break;
      const char* opening = text.empty() ? " Meanwhile it spent " : " Of the rest it spent ";
      text += fmt::format("{}{} {}", i == 0 ? opening : " and ", format_duration(activity.total_ns),
                          activity.example == kNoEvent ? "with nothing recorded"
                                                       : "in " + brief_name(activity.name));
    }
    return late.instead.empty() ? text : text + '.';
  }

  std::string advise_on(const LateRank& late, const std::string& name) const {
    if (late.brought_in_ns > late.late_ns / 2 || late.instead.empty()) {
      return fmt::format(
          "Capture several steps, to see whether rank {} is always behind or only started late.",
          name);
    }
    const LateActivity& activity = late.instead.front();
    if (activity.work == Work::kCompute) {
      return fmt::format(
          "Compare rank {}'s work with its peers': uneven shards or batches, or a {}.", name,
          is_on_host(late.rank_index) ? "shared core" : "slower device");
    }
    if (activity.work == Work::kCommunication) {
      return fmt::format("Look at rank {}'s earlier communication: it passes that delay on.", name);
    }
    return fmt::format(
        "Look at rank {}'s host: data loading, logging, garbage collection or a shared core.",
        name);
  }

  void add_waiting(const Accounts& accounts) {
    if (matters(accounts.uneven)) {
      add(accounts.uneven, "uneven_arrival",
          fmt::format("{} take turns at coming last to collectives, and no one of them stands out.",
                      accounts.late_ranks.empty() ? "The ranks" : "The other ranks") +
              name_the_calls(accounts.uneven),
          "Even out the work between collectives, bind each rank to cores, or synchronise less "
          "often.");
    }
    if (matters(accounts.bubbles)) {
      add(accounts.bubbles, "pipeline_bubble",
          "Ranks stand idle in send and recv until the other end is ready: a pipeline bubble, not "
          "a straggler." +
              name_the_calls(accounts.bubbles),
          "Use more micro-batches or an interleaved schedule, or balance the stages.");
    }
  }

  void add_small_runs(const Account& account) {
    if (!matters(account)) return;
    add(account, "small_collectives",
        "Many small all-reduces run one after another, and each pays the full latency." +
            name_the_calls(account),
        is_in_buckets(account)
            ? "Raise bucket_cap_mb, so that they are reduced together."
            : "Reduce them together, with all_reduce_coalesced or larger buckets.");
  }

  void add_cause(const Account& account, const char* kind, const char* message,
                 const char* advice) {
    if (!matters(account)) return;
    const bool may_wait = 2 * account.unmatched_ns > account.ns;
    add(account, kind,
        message + name_the_calls(account) +
            (may_wait ? " Without its peers' calls, waiting for them counts here too." : ""),
        advice);
  }

  void add_causes(const Accounts& accounts) {
    add_cause(accounts.compute_stream, "compute_stream",
              "Communication is queued on the compute stream, so nothing can run beside it.",
              "Give it a stream of its own, with independent work beside it; or fuse it with its "
              "GEMM.");
    add_cause(accounts.result_needed, "result_needed",
              "Compute stands still until communication ends, since it waits for the result.",
              is_in_buckets(accounts.result_needed)
                  ? "Lower bucket_cap_mb, so that more is sent during the backward pass. If "
                    "communication outlasts that, send less: compress gradients, or accumulate "
                    "them under no_sync()."
                  : "Start it earlier, wait for it later, or split it so that compute can begin on "
                    "a part.");
    if (is_on_host(accounts.late_launch)) {
      add_cause(accounts.late_launch, "late_launch",
                "Compute pauses between operators, though it is not waiting for a result.",
                "Give the communication threads cores of their own, or use larger batches.");
    } else {
      add_cause(accounts.late_launch, "late_launch",
                "The host launches compute too late to hide communication.",
                "Shorten the host's path between launches: CUDA graphs, torch.compile or larger "
                "batches.");
    }
    add_cause(accounts.unknown, "unknown_cause",
              "Communication is exposed for no cause that the trace shows, as beside local copies "
              "or between short kernels.",
              is_on_host(accounts.unknown)
                  ? "Capture what follows it too."
                  : "Capture what follows it too, with host calls and stream waits "
                    "(enable_cuda_sync_events).");
  }

  void add_overlap_cost() {
    const OverlapCost& cost = report_.overlap_cost;
    if (!cost.estimate || static_cast<double>(cost.estimate->cost_ns) < least_ns_ * ranks_) return;
    const KernelSlowdown& kernel = cost.kernels.front();
    Finding finding{
        "overlap_slowdown",
        fmt::format("Kernels take {:.2f}x as long beside communication as their twins do alone "
                    "(quartiles {:.2f}x and {:.2f}x; {:.0f}% of overlapped time has twins). {} "
                    "loses the most.",
                    cost.estimate->slowdown, cost.estimate->low, cost.estimate->high,
                    cost.coverage_pct(), brief_name(run_.labels[kernel.label].name)),
        is_on_host(kernel.slow.rank)
            ? "On a CPU, overlap pays only with cores to spare: leave each rank one for "
              "communication."
            : "Leave communication fewer SMs (NCCL_MAX_CTAS), or move it to the copy engines.",
        Certainty::kInferred,
        static_cast<std::int64_t>(static_cast<double>(cost.estimate->cost_ns) / ranks_),
        {kernel.slow.rank}};
    show(finding, kernel.slow);
    finding.evidence.push_back(kernel.solo);
    findings_.push_back(std::move(finding));
  }

  void add_predictions() {
    for (const Prediction& one : report_.predictions) {
      if (one.is_bound || static_cast<double>(one.total_saving_ns) < least_ns_) continue;
      const std::string outcome = fmt::format(
          "{} would take {} ({} to {}) instead of {}.", one.steps > 0 ? "a step" : "it all",
          format_duration(one.after.ns), format_duration(one.after.low_ns),
          format_duration(one.after.high_ns), format_duration(one.before_ns));
      const auto small = std::find_if(findings_.begin(), findings_.end(), [](const Finding& known) {
        return known.kind == "small_collectives";
      });
      if (one.kind == "coalesce_all_reduces" && small != findings_.end()) {
        small->advice += " Predicted: " + outcome;
        continue;
      }
      findings_.push_back({one.kind, fmt::format("{}: {} {}", one.what, outcome, one.caveat),
                           one.advice, Certainty::kPredicted, one.total_saving_ns, one.ranks,
                           one.evidence, one.window});
    }
  }

  const model::Run& run_;
  const Report& report_;
  double least_ns_;
  double ranks_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_findings(const Analysis& analysis, const Report& report) {
  return FindingList(analysis.run(), report).ranked(analysis.ranks());
}

}  // namespace weft::analysis
