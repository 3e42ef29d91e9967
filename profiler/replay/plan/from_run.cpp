#include <fmt/format.h>

#include <numeric>

#include "profiler/analysis/analysis.h"
#include "profiler/analysis/collectives/calls/facts.h"
#include "profiler/import/input_files.h"
#include "profiler/replay/plan/builder.h"
#include "profiler/source/source.h"
#include "storage/model/jobs.h"

namespace weft::replay {
namespace {

using analysis::Call;
using analysis::CallRef;
using analysis::kNoEvent;

/// Kineto cuts longer lists short.
constexpr std::int64_t kLongestKinetoList = 30;

PlanBuilder empty_plan(const std::string& source, const analysis::Analysis& analysed,
                       const PlanOptions& options) {
  const analysis::Collectives& found = *analysed.collectives();
  int stated = 0;
  std::int64_t seen =
      std::ranges::count_if(found.ranks, [](auto& one) { return !one.calls.empty(); });
  for (const model::Rank& rank : analysed.run().ranks) {
    stated = std::max(stated, model::count_attribute(rank, model::attribute::kWorldSize));
    seen = std::max(seen, std::int64_t{rank.number.value_or(0)} + 1);
  }
  for (const analysis::ProcessGroup& group : found.groups) {
    seen = std::max<std::int64_t>(seen, group.size.value_or(0));
    for (const int rank : group.ranks) seen = std::max(seen, std::int64_t{rank} + 1);
  }
  return {source, stated, std::max<std::int64_t>(seen, 1), options};
}

/// A batch of messages names no peers. A group's are taken for a ring if all members' are alike.
std::set<std::uint32_t> find_rings(const analysis::Collectives& found) {
  using Sizes = std::vector<std::optional<std::int64_t>>;
  std::map<std::uint32_t, std::vector<Sizes>> groups;
  for (const analysis::RankCalls& rank : found.ranks) {
    std::map<std::uint32_t, Sizes> own;
    for (const Call& call : rank.calls) {
      if (call.op == Op::kSendRecv && call.group != calls::kNoIndex)
        own[call.group].push_back(call.bytes);
    }
    for (auto& entry : own) groups[entry.first].push_back(std::move(entry.second));
  }
  std::set<std::uint32_t> rings;
  for (const auto& [group, lists] : groups) {
    const bool has_all = found.ranks.size() == 1 || found.groups[group].size == std::ssize(lists);
    if (has_all && std::equal(lists.begin() + 1, lists.end(), lists.begin())) rings.insert(group);
  }
  return rings;
}

/// An asynchronous call is awaited before the first call that started after its end.
void place_waits(std::vector<PlannedCall>& calls, const std::vector<analysis::Interval>& times) {
  for (std::uint32_t index = 0; index < calls.size(); ++index) {
    if (!calls[index].is_async) continue;
    const auto later =
        std::ranges::lower_bound(times.begin() + index + 1, times.end(), times[index].end_ns, {},
                                 &analysis::Interval::start_ns);
    calls[index].wait_before =
        std::max<std::uint32_t>(calls[index].wait_before, later - times.begin());
  }
}

class RunReader {
 public:
  RunReader(PlanBuilder& plan, const analysis::Analysis& analysed)
      : plan_(plan), steps_(analysed.steps()), found_(*analysed.collectives()) {}

  void add_rank(const analysis::RankView& view) {
    const int rank = view.rank.number.value_or(static_cast<int>(plan_.recorded_ranks.size()));
    std::vector<PlannedCall>& calls = plan_.record_rank(rank);
    model::ArgsReader reader(view.events.args);
    std::vector<analysis::Interval> times;  // Beside `calls`. Starts never fall.
    for (const Call* found : calls_by_issue(view)) {
      const bool has_launch = found->launch != kNoEvent;
      const analysis::Fields args(has_launch ? reader.at(found->launch) : "");
      const bool is_gloo =
          has_launch && view.role_of(found->launch).is(analysis::Tag::kCollectiveOperator);
      // A fused op's own GEMMs do not make it asynchronous.
      PlannedCall call{
          .wait_before = static_cast<std::uint32_t>(calls.size() + 1),
          .is_async = is_gloo ? args.text("Concrete Inputs").find("True") != std::string::npos
                              : found->events.size() == 1 && found->exposed_ns < found->busy_ns,
          .recorded_ns = found->busy_ns};
      if (found->step != analysis::kNoStep)
        call.step = static_cast<std::int32_t>(steps_.ranks[view.index].steps[found->step].number);
      analysis::Interval time = found->time;
      if (!times.empty()) {
        time.start_ns = std::max(time.start_ns, times.back().start_ns);
        const analysis::Interval since{times.back().start_ns, time.start_ns};
        call.gap_ns = since.length_ns() - view.activity().exposed.covered_ns(since);
        // It outlasted the start of the next, so it did not block.
        if (!is_gloo && times.back().end_ns > time.start_ns) calls.back().is_async = true;
      }
      if (traits(found->op).is_message && !call.is_async) call.wait_before = kUnknownWait;
      if (found->op == Op::kSendRecv) {
        add_ring(rank, recorded(*found, rank, args), call);
      } else {
        add_call(plan_, rank, recorded(*found, rank, args), call);
      }
      times.resize(calls.size(), time);
    }
    place_waits(calls, times);
  }

 private:
  /// Whether it holds of any rank's call in the same collective.
  template <typename Test>
  bool on_any_rank(const Call& call, Test test) const {
    return std::ranges::any_of(found_.matched[call.collective].calls,
                               [&](CallRef ref) { return test(found_.call(ref)); });
  }

  /// By launch, since streams and gloo's workers can start two calls out of turn.
  std::vector<const Call*> calls_by_issue(const analysis::RankView& view) {
    std::vector<const Call*> calls;
    for (const Call& call : found_.ranks[view.index].calls) {
      const auto leave_out = [&](model::WarningCode code, std::string_view why) {
        plan_.assume(code,
                     fmt::format("calls {}, such as one {}, are left out", why, op_name(call.op)));
      };
      const bool is_ring = call.op == Op::kSendRecv && rings_.contains(call.group);
      const bool lacks_peer = traits(call.op).is_message && !call.peer;
      if (on_any_rank(call, [](const Call& one) { return !one.bytes; })) {
        leave_out("no_sizes", "whose size the trace lacks on some rank");
      } else if (!is_ring && (lacks_peer || replayed_op(call.op) == Op::kUnknown)) {
        leave_out("left_out", "whose peers the trace lacks, or that are no collective or message");
      } else {
        calls.push_back(&call);
      }
    }
    if (std::ranges::count(calls, kNoEvent, &Call::launch) == 0)
      std::ranges::stable_sort(calls, {},
                               [&](auto* one) { return view.events.start_ns[one->launch]; });
    return calls;
  }

  /// The size of group that the two sides of an all-gather or reduce-scatter show, or 0.
  int implied_members(const Call& call) const {
    if (call.op != Op::kAllGather && call.op != Op::kReduceScatter) return 0;
    const std::int64_t part = std::min(call.in_elems, call.out_elems).value_or(0);
    const std::int64_t whole = std::max(call.in_elems, call.out_elems).value_or(0);
    if (part == 0 || whole == part || whole % part != 0) return 0;
    return plan_.size() % (whole / part) == 0 ? static_cast<int>(whole / part) : 0;
  }

  std::uint32_t group_of(const Call& call, int rank) {
    const int implied = implied_members(call);
    const auto [entry, is_new] = groups_.try_emplace({call.group, rank, implied});
    if (!is_new) return entry->second;
    analysis::ProcessGroup group{.name = "all"};
    if (call.group != calls::kNoIndex) group = found_.groups[call.group];
    const bool is_stated = group.size && !group.is_inferred;
    if (!is_stated && implied > 0 && implied != group.size.value_or(plan_.size())) {
      group = {.name = fmt::format("{} ranks", implied), .size = implied, .is_inferred = true};
    }
    std::vector<std::int64_t> members(group.ranks.begin(), group.ranks.end());
    if (members.empty() && group.size > 0 && group.size < plan_.size()) {
      members.resize(*group.size);
      std::iota(members.begin(), members.end(), rank - rank % *group.size);
      plan_.assume(
          "block_groups",
          "the trace has only the size of some groups, whose members are taken to be neighbours");
    } else if (members.empty() && !group.size) {
      plan_.assume("whole_groups",
                   "the trace does not tell the group of some calls, which run on all ranks");
    }
    entry->second = plan_.add_group(group.name, members);
    plan_.groups[entry->second].is_inferred = group.is_inferred;
    return entry->second;
  }

  /// `args` are those of its launch, which say some things that the analysis has no use for.
  RecordedCall recorded(const Call& call, int rank, const analysis::Fields& args) {
    const auto type = model::element_type(call.dtype);
    RecordedCall result{
        {call.op, call.dtype, std::string(args.text("reduce_op")), group_of(call, rank), call.peer},
        type ? type->bytes : 1};
    const std::int64_t members = std::ssize(plan_.groups[result.group].ranks);
    const std::int64_t whole = call.bytes.value_or(0) / result.element_bytes;
    const bool has_counts = type && call.in_elems && call.out_elems;
    const bool takes_part = traits(call.op).gathers || call.op == Op::kGather;
    const bool gives_part = traits(call.op).scatters || call.op == Op::kScatter;
    result.in_elems = has_counts ? *call.in_elems : whole / (takes_part ? members : 1);
    result.out_elems = has_counts ? *call.out_elems : whole / (gives_part ? members : 1);
    if (!result.peer && (call.op == Op::kGather || call.op == Op::kScatter))
      result.peer = analysis::parse_count(analysis::OperatorInputs(args).value(3));
    if (!result.peer && traits(call.op).has_peer) {
      result.peer = 0;
      plan_.assume("first_root",
                   "the trace lacks the root of some calls, which is taken to be their group's "
                   "first member");
    }
    if (call.op == Op::kAllReduceCoalesced)
      result.in_splits = analysis::OperatorInputs(args).list_elements(0);
    if (op_family(call.op) != Op::kAllToAll) return result;
    const auto lacks_splits = [&](const Call& one) {
      return one.in_split_elems.empty() && one.out_split_elems.empty() &&
             (!one.in_elems || one.in_elems != one.out_elems || *one.in_elems % members != 0 ||
              members > kLongestKinetoList);
    };
    if (has_counts && !on_any_rank(call, lacks_splits)) {
      result.in_splits = call.in_split_elems;
      result.out_splits = call.out_split_elems;
      return result;
    }
    const std::int64_t largest =
        found_.matched[call.collective].bytes.value_or(0) / result.element_bytes;
    result.in_elems = result.out_elems = (largest + members - 1) / members * members;
    plan_.assume("equal_splits",
                 "the trace lacks the splits of some all-to-alls, which move the largest rank's "
                 "size in equal parts");
    return result;
  }

  void add_ring(int rank, RecordedCall message, PlannedCall call) {
    const std::vector<int>& members = plan_.groups[message.group].ranks;
    const std::int64_t own = calls::position_in(members, rank).value_or(0);
    plan_.assume("ring",
                 "the trace lacks the peers of sendrecv calls, which are replayed as a ring");
    call.is_async = true;
    call.wait_before = static_cast<std::uint32_t>(plan_.ranks[rank].size() + 2);
    for (const Op op : {Op::kSend, Op::kRecv}) {
      message.op = op;
      message.peer = (own + std::ssize(members) + (op == Op::kSend ? 1 : -1)) % std::ssize(members);
      add_call(plan_, rank, message, call);
      call.gap_ns = 0;
    }
  }

  PlanBuilder& plan_;
  const analysis::Steps& steps_;
  const analysis::Collectives& found_;
  std::set<std::uint32_t> rings_ = find_rings(found_);
  /// By the run's group, the rank and implied_members().
  std::map<std::tuple<std::uint32_t, int, int>, std::uint32_t> groups_;
};

}  // namespace

PlanBuilder plan_from_run(const std::string& source, const PlanOptions& options) {
  const model::Run run = source::open(source, options.store, options.progress);
  const analysis::Analysis analysed(run);
  PlanBuilder plan = empty_plan(source, analysed, options);
  plan.name = run.name;
  plan.has_times = true;
  for (const model::Warning& warning : run.warnings)
    add_warning(plan.assumptions,
                {warning.code, warning.count, readers::about_file(run.name, warning.message)});
  for (const model::Warning& note : analysed.collectives()->notes) {
    if (note.is("inferred_groups")) add_warning(plan.assumptions, note);
  }
  RunReader reader(plan, analysed);
  for (const analysis::RankView& view : analysed.ranks().views()) {
    // A launcher is a process of the run, and no rank of the job.
    if (view.rank.number || !analysed.collectives()->ranks[view.index].calls.empty())
      reader.add_rank(view);
  }
  return plan;
}

}  // namespace weft::replay
