#include <fmt/format.h>

#include "profiler/analysis/selection.h"
#include "profiler/analysis/words.h"
#include "profiler/import/execution/execution_trace.h"
#include "profiler/import/input_error.h"
#include "profiler/import/input_files.h"
#include "profiler/replay/plan/builder.h"

namespace weft::replay {
namespace {

struct SourceFiles {
  std::vector<std::filesystem::path> execution_traces;
  bool has_others = false;
};

SourceFiles find_source_files(const std::string& source) {
  SourceFiles found;
  std::error_code ignored;
  // A pipe can be read only once, so it is left to the importer.
  if (!std::filesystem::is_directory(source, ignored) &&
      !std::filesystem::is_regular_file(source, ignored))
    return found;
  for (const readers::InputFile& file :
       readers::list_input_files(std::array{std::filesystem::path(source)})) {
    try {
      if (readers::holds_execution_trace(*readers::open_bytes(file.path))) {
        found.execution_traces.push_back(file.path);
      } else {
        found.has_others = true;
      }
    } catch (const readers::NotATrace&) {
      found.has_others = true;
    } catch (const readers::BadFile& error) {
      throw Error(ErrorCode::kBadInput, readers::about_file(file.path, error.what()));
    }
  }
  return found;
}

bool have_same_calls(const Plan& a, const Plan& b) {
  return std::ranges::equal(a.ranks, b.ranks, [&](const auto& own, const auto& other) {
    return std::ranges::equal(own, other, [&](const PlannedCall& x, const PlannedCall& y) {
      return a.signature(x).op == b.signature(y).op &&
             a.signature(x).in_elems == b.signature(y).in_elems;
    });
  });
}

/// Execution traces have no times, but the Kineto traces of the same calls may lie beside them.
void borrow_times(PlanBuilder& plan, const std::string& source, const PlanOptions& options) {
  std::optional<PlanBuilder> timed;
  try {
    timed = plan_from_run(source, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kBadInput) throw;
    return plan.assume("no_times",
                       fmt::format("the folder's other files gave no times: {}", error.what()));
  }
  if (!have_same_calls(plan, *timed)) {
    return plan.assume(
        "no_times", "the folder's other traces hold different calls, so their times are not used");
  }
  plan.has_times = true;
  for (int rank = 0; rank < plan.size(); ++rank) {
    std::vector<PlannedCall>& calls = plan.ranks[rank];
    for (std::size_t index = 0; index < calls.size(); ++index) {
      calls[index].recorded_ns = timed->ranks[rank][index].recorded_ns;
      calls[index].gap_ns = timed->ranks[rank][index].gap_ns;
    }
  }
}

PlanBuilder read_calls(const std::string& source, const PlanOptions& options) {
  const SourceFiles files = find_source_files(source);
  if (files.execution_traces.empty()) return plan_from_run(source, options);
  PlanBuilder plan = plan_from_traces(source, files.execution_traces, options);
  if (files.has_others) borrow_times(plan, source, options);
  if (options.needs_gaps && !plan.has_times) {
    throw Error(ErrorCode::kInvalidArgument,
                readers::about_file(
                    source,
                    "execution traces have no times to take compute gaps from. Replay the "
                    "Kineto traces of the job, or a folder with both kinds for the same calls."));
  }
  return plan;
}

void keep_steps(Plan& plan, const analysis::NumberList& steps) {
  std::set<std::int64_t> present;
  for (std::vector<PlannedCall>& calls : plan.ranks) {
    calls = keep_calls(calls, [&](const PlannedCall& call) {
      if (call.step != kNotRecorded) present.insert(call.step);
      return call.step != kNotRecorded && steps.holds(call.step);
    });
    if (!calls.empty()) calls[0].gap_ns = 0;
  }
  if (const auto missing = steps.first_missing({present.begin(), present.end()})) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("--steps: the trace has no calls in step {}. {}", *missing,
                    present.empty()
                        ? "It marks no steps, so leave the option out."
                        : fmt::format("Choose from {}.",
                                      analysis::ranges_text({present.begin(), present.end()}))));
  }
}

void complete_ranks(PlanBuilder& plan, std::optional<int> from_rank) {
  const std::vector<int> recorded(plan.recorded_ranks.begin(), plan.recorded_ranks.end());
  if (from_rank && !plan.recorded_ranks.contains(*from_rank)) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("--from-rank: there is no trace of rank {}. Choose from {}.",
                            *from_rank, analysis::ranges_text(recorded)));
  }
  if (from_rank || recorded.size() == 1)
    return derive_other_ranks(plan, from_rank.value_or(recorded[0]));
  if (std::ssize(recorded) < plan.size()) {
    plan.refuse(
        fmt::format("holds only ranks {} of a job of {}. Add the others' files, or replay from one "
                    "rank with --from-rank.",
                    analysis::ranges_text(recorded), plan.size()));
  }
}

void require_calls(const PlanBuilder& plan) {
  if (!std::ranges::all_of(plan.ranks, &std::vector<PlannedCall>::empty)) return;
  const bool lacks_sizes =
      std::ranges::count(plan.assumptions, "no_sizes", &model::Warning::code) > 0;
  plan.refuse(
      lacks_sizes
          ? "its collectives have no sizes. Profile with record_shapes=True, or record an "
            "execution trace."
          : "holds no collectives or messages to replay. Give the trace of a distributed job.");
}

}  // namespace

Plan make_plan(const std::string& source, const PlanOptions& options) {
  const analysis::NumberList steps("--steps", options.steps);
  PlanBuilder plan = read_calls(source, options);
  require_calls(plan);
  if (!steps.empty()) keep_steps(plan, steps);
  complete_ranks(plan, options.from_rank);
  require_calls(plan);
  std::vector<calls::Progress> progress = check_calls(plan);
  for (int rank = 0; rank < plan.size(); ++rank) order_calls(plan, rank, std::move(progress[rank]));
  return std::move(plan).finish();
}

}  // namespace weft::replay
