#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "profiler/analysis/selection.h"
#include "profiler/import/execution_trace.h"
#include "profiler/import/input_error.h"
#include "profiler/import/input_files.h"
#include "profiler/replay/plan/plan.h"
#include "profiler/replay/plan/stages.h"
#include "profiler/source/source.h"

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

Draft draft_from_source(const std::string& source, const PlanOptions& options) {
  return draft_from_run(source, source::open(source, options.store, options.progress), options);
}

bool have_same_calls(const Draft& a, const Draft& b) {
  const auto same_call = [&](const Call& one, const Call& other) {
    const Signature& first = a.plan().signature(one);
    const Signature& second = b.plan().signature(other);
    return first.op == second.op && first.in_elems == second.in_elems;
  };
  return std::equal(
      a.plan().ranks.begin(), a.plan().ranks.end(), b.plan().ranks.begin(), b.plan().ranks.end(),
      [&](const std::vector<Call>& one, const std::vector<Call>& other) {
        return std::equal(one.begin(), one.end(), other.begin(), other.end(), same_call);
      });
}

/// Execution traces have no times, but the Kineto traces of the same calls may lie beside them.
void borrow_times(Draft& draft, const std::string& source, const PlanOptions& options) {
  std::optional<Draft> timed;
  try {
    timed = draft_from_source(source, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kBadInput) throw;
    return draft.assume("no_times",
                        fmt::format("the folder's other files gave no times: {}", error.what()));
  }
  if (!have_same_calls(draft, *timed)) {
    return draft.assume(
        "no_times", "the folder's other traces hold different calls, so their times are not used");
  }
  draft.plan().has_times = true;
  for (int rank = 0; rank < draft.size(); ++rank) {
    std::vector<Call>& calls = draft.plan().ranks[rank];
    for (std::size_t index = 0; index < calls.size(); ++index) {
      calls[index].recorded_ns = timed->plan().ranks[rank][index].recorded_ns;
      calls[index].gap_ns = timed->plan().ranks[rank][index].gap_ns;
    }
  }
}

Draft read_draft(const std::string& source, const PlanOptions& options) {
  const SourceFiles files = find_source_files(source);
  if (files.execution_traces.empty()) return draft_from_source(source, options);
  Draft draft = draft_from_execution_traces(source, files.execution_traces, options);
  if (files.has_others) borrow_times(draft, source, options);
  if (options.needs_gaps && !draft.plan().has_times) {
    throw Error(ErrorCode::kInvalidArgument,
                readers::about_file(
                    source,
                    "execution traces have no times to take compute gaps from. Replay the "
                    "Kineto traces of the job, or a folder with both kinds for the same calls."));
  }
  return draft;
}

void keep_steps(Plan& plan, const analysis::NumberList& steps) {
  std::set<std::int64_t> present;
  for (std::vector<Call>& calls : plan.ranks) {
    std::vector<Call> kept;
    std::vector<std::uint32_t> kept_before = {0};
    for (const Call& call : calls) {
      if (call.step != kNotRecorded) present.insert(call.step);
      if (call.step != kNotRecorded && steps.holds(call.step)) kept.push_back(call);
      kept_before.push_back(static_cast<std::uint32_t>(kept.size()));
    }
    for (Call& call : kept) call.wait_before = kept_before[call.wait_before];
    if (!kept.empty()) kept[0].gap_ns = 0;
    calls = std::move(kept);
  }
  if (const auto missing = steps.first_missing({present.begin(), present.end()})) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("--steps: the trace has no calls in step {}. {}", *missing,
                    present.empty() ? "It marks no steps, so leave the option out."
                                    : fmt::format("Choose from {}.",
                                                  rank_words({present.begin(), present.end()}))));
  }
}

void complete_ranks(Draft& draft, std::optional<int> from_rank) {
  const std::vector<int>& recorded = draft.recorded_ranks();
  if (from_rank && !std::binary_search(recorded.begin(), recorded.end(), *from_rank)) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("--from-rank: there is no trace of rank {}. Choose from {}.",
                            *from_rank, rank_words(recorded)));
  }
  if (from_rank || recorded.size() == 1)
    return derive_other_ranks(draft, from_rank.value_or(recorded[0]));
  if (std::ssize(recorded) < draft.size()) {
    draft.refuse(
        fmt::format("holds only ranks {} of a job of {}. Add the others' files, or replay from one "
                    "rank with --from-rank.",
                    rank_words(recorded), draft.size()));
  }
}

void require_calls(const Draft& draft) {
  const Plan& plan = draft.plan();
  if (std::any_of(plan.ranks.begin(), plan.ranks.end(),
                  [](const auto& calls) { return !calls.empty(); }))
    return;
  const bool lacks_sizes = std::any_of(plan.assumptions.begin(), plan.assumptions.end(),
                                       [](const auto& one) { return one.code == "no_sizes"; });
  draft.refuse(
      lacks_sizes
          ? "its collectives have no sizes. Profile with record_shapes=True, or record an "
            "execution trace."
          : "holds no collectives or messages to replay. Give the trace of a distributed job.");
}

}  // namespace

Plan make_plan(const std::string& source, const PlanOptions& options) {
  const analysis::NumberList steps("--steps", options.steps);
  Draft draft = read_draft(source, options);
  require_calls(draft);
  if (!steps.empty()) keep_steps(draft.plan(), steps);
  complete_ranks(draft, options.from_rank);
  require_calls(draft);
  order_calls(draft, match_calls(draft));
  return std::move(draft).finish();
}

}  // namespace weft::replay
