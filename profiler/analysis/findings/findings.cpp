#include "profiler/analysis/findings/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "profiler/analysis/findings/exposed_sums.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

using model::format_count;
using model::format_duration;

/// A smaller cost is within the difference between two runs of one job.
constexpr double kLeastShareOfSpan = 0.01;
/// And a smaller one than this is not worth a change. It is a share of the time that is not idle,
/// since a profiler that slows the host adds much idle time.
constexpr double kLeastShareOfWork = 0.03;
/// What percent_text() rounds to 100%, and to under 1%.
constexpr double kNearlyAll = 0.995;
constexpr std::int64_t kVisibleParts = 100;
/// A second activity is named only if it is of the same order as the first.
constexpr std::int64_t kMostTimesShorter = 4;

constexpr const char* kSmallRunsFinding = "small_collectives";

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

/// A sentence on which calls the sum's time is in, with a blank before it.
std::string name_the_calls(const ExposedSum& sum) {
  const CallShare* share = sum.largest();
  if (share == nullptr) return "";
  const std::int64_t count = std::ssize(sum.collectives);
  const std::string calls = count == 1 ? "one call" : format_count(count) + " calls";
  if (share->ns > kNearlyAll * sum.ns && sum.calls.size() > 1) {
    return fmt::format(" Nearly all of it is {}.", describe_calls(*share));
  }
  if (sum.calls.size() == 1) return fmt::format(" It is {}, in {}.", describe_calls(*share), calls);
  return fmt::format(" Of the time in these {}, {} is {}.", calls, percent_text(share->ns, sum.ns),
                     describe_calls(*share));
}

bool is_in_buckets(const ExposedSum& sum) {
  const CallShare* share = sum.largest();
  return share != nullptr && share->example->is_gradient_bucket;
}

class FindingList {
 public:
  FindingList(const Analysis& analysis, const Report& report)
      : run_(analysis.run()),
        views_(analysis.ranks()),
        report_(report),
        ranks_(static_cast<double>(std::max<std::int64_t>(report.counted_ranks, 1))) {}

  /// A new kind of finding is one more method, called here.
  std::vector<Finding> ranked() && {
    ExposedSums sums = sum_and_set_limit();
    for (const auto& entry : sums.late_ranks) add_late_rank(entry.first, entry.second);
    for (const auto& entry : sums.late_starts) add_late_start(entry.first, entry.second);
    add_waiting(sums);
    add_small_runs(sums.small_runs);
    add_causes(sums);
    add_overlap_cost();
    add_predictions();
    std::stable_sort(findings_.begin(), findings_.end(),
                     [](const Finding& a, const Finding& b) { return a.cost_ns > b.cost_ns; });
    return std::move(findings_);
  }

 private:
  /// Where the exposed time matters as a whole and no part does, the largest part is reported.
  ExposedSums sum_and_set_limit() {
    const double start_ns = mean_start_wait_ns(report_);
    const double span_ns = static_cast<double>(report_.mean_span_ns) - start_ns;
    const double work_ns = span_ns - static_cast<double>(report_.mean_idle_ns);
    least_ns_ = ranks_ * std::max({1.0, kLeastShareOfSpan * span_ns, kLeastShareOfWork * work_ns});
    ExposedSums sums = sum_exposure(views_, report_, least_ns_);
    const std::vector<double> parts_ns = sums.parts_ns();
    const double whole_ns = std::reduce(parts_ns.begin(), parts_ns.end());
    if (whole_ns < least_ns_ || std::ranges::max(parts_ns) >= least_ns_) return sums;
    sums = sum_exposure(views_, report_, 0);
    least_ns_ = std::ranges::max(sums.parts_ns());
    std::erase_if(sums.late_ranks, [&](const auto& entry) { return !matters(entry.second); });
    return sums;
  }

  bool matters(const ExposedSum& sum) const { return sum.ns >= least_ns_; }

  bool is_on_host(std::uint32_t rank) const {
    return report_.ranks[rank].figures.basis == Basis::kHost;
  }
  bool is_on_host(const ExposedSum& sum) const {
    return !sum.ranks.empty() && is_on_host(sum.worst_rank);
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

  /// The cost, the ranks and the evidence come from the sum.
  Finding& add(const ExposedSum& sum, std::string_view kind, std::string message,
               std::string advice) {
    Finding finding{std::string(kind), std::move(message), std::move(advice),
                    2 * sum.observed_ns > sum.ns ? Certainty::kObserved : Certainty::kInferred,
                    static_cast<std::int64_t>(sum.ns / ranks_)};
    for (const auto& entry : sum.ranks) finding.ranks.push_back(entry.first);
    const ExposedPiece& worst = sum.worst;
    show(finding, {sum.worst_rank, worst.event});
    const bool blames_next = worst.cause != Cause::kUnknown && worst.other != kNoEvent;
    if (blames_next) show(finding, {sum.worst_rank, worst.other});
    if (worst.cause == Cause::kPeerWait) show_last_call(finding, sum);
    return findings_.emplace_back(std::move(finding));
  }

  void show_last_call(Finding& finding, const ExposedSum& sum) const {
    const Collectives& all = *report_.collectives;
    const Call& waiting = all.call({sum.worst_rank, sum.worst.call});
    const Collective& collective = all.matched[waiting.collective];
    for (const CallRef ref : collective.calls) {
      if (ref.rank_index == collective.last_rank_index) {
        show(finding, {ref.rank_index, all.call(ref).events.front()});
      }
    }
  }

  void add_late_rank(std::uint32_t rank, const ExposedSum& sum) {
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
        std::all_of(sum.collectives.begin(), sum.collectives.end(),
                    [&](std::uint32_t id) { return all.matched[id].is_complete; });
    if (!is_complete) message += " A rank that is not here may have been later still.";
    Finding& finding = add(sum, kLateRankFinding, message, advise_on(*late, name));
    finding.ranks = {rank};
    if (!is_complete) finding.certainty = Certainty::kInferred;
  }

  void add_late_start(std::uint32_t rank, const ExposedSum& sum) {
    if (!matters(sum)) return;
    add(sum, "late_start",
        fmt::format("Rank {}'s capture began after its peers', and they waited for it once. That "
                    "is usually the profiler's own start, and no part of a step.",
                    rank_text(run_, rank)),
        "Leave out the first step with --steps or --window, or start the profilers at a barrier.")
        .ranks = {rank};
  }

  static std::string describe_lateness(const LateRank& late) {
    std::string text;
    if (late.brought_in_ns > late.late_ns / kVisibleParts) {
      text = fmt::format(
          " It brought {} of that ({}) into the capture.", format_duration(late.brought_in_ns),
          percent_text(static_cast<double>(late.brought_in_ns), static_cast<double>(late.late_ns)));
    }
    for (std::size_t i = 0; i < std::min<std::size_t>(late.instead.size(), 2); ++i) {
      const LateActivity& activity = late.instead[i];
      if (i > 0 && activity.total_ns < late.instead[0].total_ns / kMostTimesShorter) break;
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

  void add_waiting(ExposedSums& sums) {
    if (matters(sums.uneven)) {
      add(sums.uneven, "uneven_arrival",
          fmt::format("{} take turns at coming last to collectives, and no one of them stands out.",
                      sums.late_ranks.empty() ? "The ranks" : "The other ranks") +
              name_the_calls(sums.uneven),
          "Even out the work between collectives, bind each rank to cores, or synchronise less "
          "often.");
    }
    if (matters(sums.causes[Cause::kPeerWait])) {
      add(sums.causes[Cause::kPeerWait], "pipeline_bubble",
          "Ranks stand idle in send and recv until the other end is ready: a pipeline bubble, not "
          "a straggler." +
              name_the_calls(sums.causes[Cause::kPeerWait]),
          "Use more micro-batches or an interleaved schedule, or balance the stages.");
    }
  }

  void add_small_runs(const ExposedSum& sum) {
    if (!matters(sum)) return;
    add(sum, kSmallRunsFinding,
        "Many small all-reduces run one after another, and each pays the full latency." +
            name_the_calls(sum),
        is_in_buckets(sum) ? "Raise bucket_cap_mb, so that they are reduced together."
                           : "Reduce them together, with all_reduce_coalesced or larger buckets.");
  }

  void add_cause(const ExposedSum& sum, const char* kind, const char* message, const char* advice) {
    if (!matters(sum)) return;
    const bool may_wait = 2 * sum.unmatched_ns > sum.ns;
    add(sum, kind,
        message + name_the_calls(sum) +
            (may_wait ? " Without its peers' calls, waiting for them counts here too." : ""),
        advice);
  }

  void add_causes(ExposedSums& sums) {
    add_cause(sums.causes[Cause::kComputeStream], "compute_stream",
              "Communication is queued on the compute stream, so nothing can run beside it.",
              "Give it a stream of its own, with independent work beside it; or fuse it with its "
              "GEMM.");
    add_cause(sums.causes[Cause::kResultNeeded], "result_needed",
              "Compute stands still until communication ends, since it waits for the result.",
              is_in_buckets(sums.causes[Cause::kResultNeeded])
                  ? "Lower bucket_cap_mb, so that more is sent during the backward pass. If "
                    "communication outlasts that, send less: compress gradients, or accumulate "
                    "them under no_sync()."
                  : "Start it earlier, wait for it later, or split it so that compute can begin on "
                    "a part.");
    if (is_on_host(sums.causes[Cause::kLateLaunch])) {
      add_cause(sums.causes[Cause::kLateLaunch], "late_launch",
                "Compute pauses between operators, though it is not waiting for a result.",
                "Give the communication threads cores of their own, or use larger batches.");
    } else {
      add_cause(sums.causes[Cause::kLateLaunch], "late_launch",
                "The host launches compute too late to hide communication.",
                "Shorten the host's path between launches: CUDA graphs, torch.compile or larger "
                "batches.");
    }
    add_cause(sums.causes[Cause::kUnknown], "unknown_cause",
              "Communication is exposed for no cause that the trace shows, as beside local copies "
              "or between short kernels.",
              is_on_host(sums.causes[Cause::kUnknown])
                  ? "Capture what follows it too."
                  : "Capture what follows it too, with host calls and stream waits "
                    "(enable_cuda_sync_events).");
  }

  void add_overlap_cost() {
    const OverlapCost& cost = report_.overlap_cost;
    if (!cost.estimate || static_cast<double>(cost.estimate->cost_ns) < least_ns_) return;
    const KernelSlowdown& kernel = cost.kernels.front();
    Finding finding{
        "overlap_slowdown",
        fmt::format("Kernels take {:.2f}x as long beside communication as like ones do alone "
                    "(quartiles {:.2f}x and {:.2f}x; {:.0f}% of overlapped time was compared). {} "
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
      if (one.is_bound || ranks_ * static_cast<double>(one.total_saving_ns) < least_ns_) continue;
      const std::string outcome = fmt::format(
          "{} would take {} ({} to {}) instead of {}.", one.steps > 0 ? "a step" : "it all",
          format_duration(one.after.ns), format_duration(one.after.low_ns),
          format_duration(one.after.high_ns), format_duration(one.before_ns));
      const auto small = std::find_if(findings_.begin(), findings_.end(), [](const Finding& known) {
        return known.kind == kSmallRunsFinding;
      });
      if (one.kind == kCoalescing && small != findings_.end()) {
        small->advice += " Predicted: " + outcome;
        continue;
      }
      findings_.push_back({one.kind, fmt::format("{}: {} {}", one.what, outcome, one.caveat),
                           one.advice, Certainty::kPredicted, one.total_saving_ns, one.ranks,
                           one.evidence, one.window});
    }
  }

  const model::Run& run_;
  const RankViews& views_;
  const Report& report_;
  double ranks_;
  double least_ns_ = 0;  // Summed over the ranks.
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_findings(const Analysis& analysis, const Report& report) {
  return FindingList(analysis, report).ranked();
}

}  // namespace weft::analysis
