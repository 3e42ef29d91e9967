#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "profiler/analysis/args.h"
#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/collectives/survey.h"
#include "profiler/analysis/figures/breakdown.h"
#include "profiler/import/input_files.h"
#include "profiler/replay/plan/lowering.h"
#include "profiler/replay/plan/stages.h"
#include "storage/model/ops.h"

namespace weft::replay {
namespace {

/// Kineto cuts longer lists short.
constexpr std::int64_t kLongestKinetoList = 30;

/// What the arguments of a call's launch say beyond the analysis' figures.
struct LaunchDetails {
  std::optional<bool> is_async;
  bool is_gloo = false;
  std::optional<std::int64_t> root;
  std::vector<std::int64_t> tensors;
  ReduceOp reduce_op = ReduceOp::kSum;
};

LaunchDetails read_launch(const model::Label& label, std::string_view args) {
  LaunchDetails details{.is_gloo = label.name.starts_with("c10d::")};
  const analysis::Fields fields(args);
  for (const ReduceOp op : kAllReduceOps) {
    if (fields.text("reduce_op") == name_of(op)) details.reduce_op = op;
  }
  if (!details.is_gloo) return details;
  const std::string_view values = fields.text("Concrete Inputs");
  details.is_async = values.find("True") != std::string_view::npos;
  if (label.name == "c10d::gather_" || label.name == "c10d::scatter_")
    details.root = analysis::parse_count(analysis::Fields(values).item(3));
  const analysis::Fields shapes(analysis::Fields(fields.text("Input Dims")).item(0));
  for (std::size_t index = 0; index < shapes.size(); ++index) {
    std::optional<std::int64_t> elements = 1;
    for (const std::int64_t extent : analysis::parse_counts(shapes.item(index)))
      elements = analysis::count_product(elements, extent);
    details.tensors.push_back(elements.value_or(0));
  }
  return details;
}

std::int64_t run_job_size(const model::Run& run, const analysis::Collectives& found,
                          const PlanOptions& options) {
  std::optional<std::int64_t> stated;
  std::int64_t seen = 1;
  for (const model::Rank& rank : run.ranks) {
    stated = std::max(
        stated, analysis::parse_count(model::rank_attribute(rank, model::attribute::kWorldSize)));
    seen = std::max(seen, std::int64_t{rank.number.value_or(0)} + 1);
  }
  const auto has_calls = [](const analysis::RankCalls& rank) { return !rank.calls.empty(); };
  seen = std::max<std::int64_t>(seen,
                                std::count_if(found.ranks.begin(), found.ranks.end(), has_calls));
  for (const analysis::ProcessGroup& group : found.groups) {
    seen = std::max<std::int64_t>(seen, group.size.value_or(0));
    for (const int rank : group.ranks) seen = std::max(seen, std::int64_t{rank} + 1);
  }
  return job_size(stated > 0 ? stated : std::nullopt, seen, options);
}

class RunDrafter {
 public:
  RunDrafter(const std::string& source, const model::Run& run, const PlanOptions& options)
      : run_(run),
        analysis_(run),
        found_(*analysis_.collectives()),
        draft_(source, run_job_size(run, found_, options)) {}

  Draft draft() && {
    draft_.plan().name = run_.name;
    draft_.plan().has_times = true;
    for (const model::Warning& warning : run_.warnings) {
      draft_.assume(warning.code, readers::about_file(run_.name, warning.message), warning.count);
    }
    for (const model::Warning& note : found_.notes) {
      if (note.code == "inferred_groups") draft_.assume(note.code, note.message, note.count);
    }
    find_rings();
    for (std::size_t index = 0; index < run_.ranks.size(); ++index) {
      // A launcher is a process of the run, and no rank of the job.
      if (run_.ranks[index].number || !found_.ranks[index].calls.empty()) add_rank(index);
    }
    return std::move(draft_);
  }

 private:
  /// A batch of messages names no peers. It is taken for a ring if all members' batches are alike.
  void find_rings() {
    std::map<std::uint32_t, std::vector<std::vector<std::optional<std::int64_t>>>> sizes;
    for (const analysis::RankCalls& rank : found_.ranks) {
      std::map<std::uint32_t, std::vector<std::optional<std::int64_t>>> own;
      for (const analysis::Call& call : rank.calls) {
        if (call.op == model::Op::kSendRecv && call.group != analysis::kNoIndex)
          own[call.group].push_back(call.bytes);
      }
      for (auto& entry : own) sizes[entry.first].push_back(std::move(entry.second));
    }
    for (const auto& [group, lists] : sizes) {
      const bool has_all = run_.ranks.size() == 1 || found_.groups[group].size == std::ssize(lists);
      if (has_all && std::equal(lists.begin() + 1, lists.end(), lists.begin()))
        rings_.push_back(group);
    }
  }

  bool is_replayable(const analysis::Call& call) {
    const bool is_ring =
        call.op == model::Op::kSendRecv && std::count(rings_.begin(), rings_.end(), call.group) > 0;
    const std::vector<analysis::CallRef>& peers = found_.matched[call.collective].calls;
    if (!std::all_of(peers.begin(), peers.end(),
                     [&](auto ref) { return found_.call(ref).bytes.has_value(); })) {
      draft_.assume(
          "no_sizes",
          fmt::format("calls whose size the trace lacks on some rank, such as one {}, are left out",
                      op_name(call.op)));
      return false;
    }
    const bool lacks_peer = traits(call.op).is_message && !call.peer;
    if (is_ring || (can_lower(op_name(call.op)) && !lacks_peer)) return true;
    draft_.assume("left_out", fmt::format("calls whose peers the trace lacks, or that are no "
                                          "collective or message, such as one {}, are left out",
                                          op_name(call.op)));
    return false;
  }

  /// The size of group that the two sides of an all-gather or reduce-scatter show, or 0.
  int implied_members(const analysis::Call& call) const {
    if (call.op != model::Op::kAllGather && call.op != model::Op::kReduceScatter) return 0;
    const std::int64_t part = std::min(call.in_elems, call.out_elems).value_or(0);
    const std::int64_t whole = std::max(call.in_elems, call.out_elems).value_or(0);
    if (part == 0 || whole == part || whole % part != 0) return 0;
    return draft_.size() % (whole / part) == 0 ? static_cast<int>(whole / part) : 0;
  }

  std::uint32_t group_of(const analysis::Call& call, int rank) {
    const auto [entry, is_new] = groups_.try_emplace({call.group, rank, implied_members(call)});
    if (!is_new) return entry->second;
    analysis::ProcessGroup group = call.group == analysis::kNoIndex
                                       ? analysis::ProcessGroup{.name = "all"}
                                       : found_.groups[call.group];
    const int implied = implied_members(call);
    const bool is_stated = group.size && !group.is_inferred;
    if (!is_stated && implied > 0 && implied != group.size.value_or(draft_.size())) {
      group = {.name = fmt::format("{} ranks", implied), .size = implied, .is_inferred = true};
    }
    std::vector<std::int64_t> members(group.ranks.begin(), group.ranks.end());
    if (members.empty() && group.size > 0 && group.size < draft_.size()) {
      members.resize(*group.size);
      std::iota(members.begin(), members.end(), rank - rank % *group.size);
      draft_.assume(
          "block_groups",
          "the trace has only the size of some groups, whose members are taken to be neighbours");
    } else if (members.empty() && !group.size) {
      draft_.assume("whole_groups",
                    "the trace does not tell the group of some calls, which run on all ranks");
    }
    entry->second = draft_.add_group(group.name, members);
    draft_.plan().groups[entry->second].is_inferred = group.is_inferred;
    return entry->second;
  }

  bool lacks_splits(const analysis::Call& call, std::int64_t members) const {
    const std::vector<analysis::CallRef>& peers = found_.matched[call.collective].calls;
    return std::any_of(peers.begin(), peers.end(), [&](analysis::CallRef ref) {
      const analysis::Call& one = found_.call(ref);
      return one.in_split_elems.empty() && one.out_split_elems.empty() &&
             (!one.in_elems || one.in_elems != one.out_elems || *one.in_elems % members != 0 ||
              members > kLongestKinetoList);
    });
  }

  RecordedCall recorded(const analysis::Call& call, int rank, const LaunchDetails& details) {
    const auto type = model::element_type(call.dtype);
    RecordedCall result{.op = op_name(call.op),
                        .dtype = call.dtype,
                        .element_bytes = type ? type->bytes : 1,
                        .reduce_op = details.reduce_op,
                        .group = group_of(call, rank),
                        .peer = call.peer ? std::optional<std::int64_t>(*call.peer) : details.root};
    const std::int64_t members = std::ssize(draft_.plan().groups[result.group].ranks);
    const std::int64_t whole = call.bytes.value_or(0) / result.element_bytes;
    const bool has_counts = type && call.in_elems && call.out_elems;
    const bool takes_part = traits(call.op).gathers || call.op == model::Op::kGather;
    const bool gives_part = traits(call.op).scatters || call.op == model::Op::kScatter;
    result.in_elems = has_counts ? *call.in_elems : whole / (takes_part ? members : 1);
    result.out_elems = has_counts ? *call.out_elems : whole / (gives_part ? members : 1);
    if (traits(call.op).has_peer && !result.peer) {
      result.peer = 0;
      draft_.assume("first_root",
                    "the trace lacks the root of some calls, which is taken to be their group's "
                    "first member");
    }
    if (call.op == model::Op::kAllReduceCoalesced) result.in_parts = details.tensors;
    if (op_family(call.op) != model::Op::kAllToAll) return result;
    if (has_counts && !lacks_splits(call, members)) {
      result.in_parts = call.in_split_elems;
      result.out_parts = call.out_split_elems;
      return result;
    }
    const std::int64_t largest =
        found_.matched[call.collective].bytes.value_or(0) / result.element_bytes;
    result.in_elems = result.out_elems = (largest + members - 1) / members * members;
    draft_.assume("equal_splits",
                  "the trace lacks the splits of some all-to-alls, which move the largest rank's "
                  "size in equal parts");
    return result;
  }

  /// By launch, since streams and gloo's workers can start two calls out of turn.
  std::vector<const analysis::Call*> calls_by_issue(std::size_t index) {
    std::vector<const analysis::Call*> calls;
    for (const analysis::Call& call : found_.ranks[index].calls) {
      if (is_replayable(call)) calls.push_back(&call);
    }
    const auto issued_ns = [&](const analysis::Call* call) {
      return call->launch == analysis::kNoEvent ? call->time.start_ns
                                                : run_.ranks[index].events.start_ns[call->launch];
    };
    const bool all_launched = std::none_of(calls.begin(), calls.end(), [](const auto* call) {
      return call->launch == analysis::kNoEvent;
    });
    if (all_launched) {
      std::stable_sort(calls.begin(), calls.end(),
                       [&](auto* a, auto* b) { return issued_ns(a) < issued_ns(b); });
    }
    return calls;
  }

  void add_ring(std::vector<Call>& calls, int rank, RecordedCall message, Call call) {
    const Group& group = draft_.plan().groups[message.group];
    const std::int64_t members = std::ssize(group.ranks);
    const int position = position_in(group, rank);
    draft_.assume("ring",
                  "the trace lacks the peers of sendrecv calls, which are replayed as a ring");
    call.is_async = true;
    call.wait_before = static_cast<std::uint32_t>(calls.size() + 2);
    for (const bool is_send : {true, false}) {
      message.op = is_send ? "send" : "recv";
      message.peer = (position + (is_send ? 1 : members - 1)) % members;
      call.signature = lower(draft_, rank, message);
      calls.push_back(call);
      call.gap_ns = 0;
    }
  }

  void add_rank(std::size_t index) {
    const model::Rank& source = run_.ranks[index];
    const int rank = source.number.value_or(static_cast<int>(draft_.recorded_ranks().size()));
    std::vector<Call>& calls = draft_.record_rank(rank);
    const analysis::IntervalSet& exposed = analysis_.ranks()[index].activity().exposed;
    model::ArgsReader args(source.events.args);
    std::vector<analysis::Interval> times;  // Beside `calls`. Starts never fall.
    for (const analysis::Call* found : calls_by_issue(index)) {
      const LaunchDetails details =
          found->launch == analysis::kNoEvent
              ? LaunchDetails()
              : read_launch(run_.labels[source.events.label[found->launch]],
                            args.at(found->launch));
      Call call{.wait_before = static_cast<std::uint32_t>(calls.size() + 1),
                // A fused op's own GEMMs do not make it asynchronous.
                .is_async = details.is_async.value_or(found->events.size() == 1 &&
                                                      found->exposed_ns < found->busy_ns),
                .recorded_ns = found->busy_ns};
      if (found->step != analysis::kNoStep)
        call.step =
            static_cast<std::int32_t>(analysis_.steps().ranks[index].steps[found->step].number);
      analysis::Interval time = found->time;
      if (!times.empty()) {
        time.start_ns = std::max(time.start_ns, times.back().start_ns);
        const analysis::Interval since{times.back().start_ns, time.start_ns};
        call.gap_ns = since.length_ns() - exposed.covered_ns(since);
        // It outlasted the start of the next, so it did not block.
        if (!details.is_gloo && times.back().end_ns > time.start_ns) calls.back().is_async = true;
      }
      if (found->op == model::Op::kSendRecv) {
        add_ring(calls, rank, recorded(*found, rank, details), call);
      } else {
        call.signature = lower(draft_, rank, recorded(*found, rank, details));
        if (traits(found->op).is_message && !call.is_async) call.wait_before = kUnknownWait;
        calls.push_back(call);
      }
      times.resize(calls.size(), time);
    }
    place_waits(calls, times);
  }

  /// An asynchronous call is awaited before the first call that started after its end.
  static void place_waits(std::vector<Call>& calls, const std::vector<analysis::Interval>& times) {
    for (std::size_t index = 0; index < calls.size(); ++index) {
      if (!calls[index].is_async) continue;
      const auto later = std::partition_point(
          times.begin() + static_cast<std::ptrdiff_t>(index) + 1, times.end(),
          [&](const analysis::Interval& time) { return time.start_ns < times[index].end_ns; });
      calls[index].wait_before =
          std::max(calls[index].wait_before, static_cast<std::uint32_t>(later - times.begin()));
    }
  }

  const model::Run& run_;
  analysis::Analysis analysis_;
  const analysis::Collectives& found_;
  Draft draft_;
  std::vector<std::uint32_t> rings_;
  /// By the run's group, the rank and implied_members().
  std::map<std::tuple<std::uint32_t, int, int>, std::uint32_t> groups_;
};

}  // namespace

Draft draft_from_run(const std::string& source, const model::Run& run, const PlanOptions& options) {
  return RunDrafter(source, run, options).draft();
}

}  // namespace weft::replay
