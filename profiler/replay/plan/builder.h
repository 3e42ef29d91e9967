#pragma once

#include <map>
#include <set>

#include "profiler/calls/check.h"
#include "profiler/replay/plan/plan.h"

/// The stages of make_plan(). All throw Error(kBadInput).
namespace weft::replay {

using calls::kUnknownWait;

/// A call in the job's own terms. Sizes are in elements of its own type.
struct RecordedCall : calls::Arguments {
  std::int64_t element_bytes = 0;  ///< For a type that weft has no name for.
  std::string_view name;           ///< The same for an op.
};

/// A plan that is being put together. It is not yet checked, and may have waits of kUnknownWait.
class PlanBuilder : public Plan {
 public:
  /// The job's size is what the trace has `stated`, if that is not 0, else what the user does, else
  /// what is `seen` in its calls.
  PlanBuilder(std::string source, std::int64_t stated, std::int64_t seen,
              const PlanOptions& options);

  int size() const { return static_cast<int>(ranks.size()); }
  /// Notes that the rank's calls are read, and returns their list.
  std::vector<PlannedCall>& record_rank(int rank);
  /// These give the index of an equal one, if there is one. No `members` means all ranks.
  std::uint32_t add_group(std::string_view group_name, std::vector<std::int64_t> members = {});
  std::uint32_t add_signature(const Signature& signature);

  void assume(model::WarningCode code, std::string_view message, std::int64_t count = 1) {
    model::add_warning(assumptions, code, message, count);
  }
  /// Throws Error(kBadInput), naming the source.
  [[noreturn]] void refuse(std::string_view problem) const;

  /// Drops the groups and signatures that no call uses.
  Plan finish() &&;

  std::set<int> recorded_ranks;

 private:
  std::string source_;
  std::map<std::pair<std::string, std::vector<std::int64_t>>, std::uint32_t> known_groups_;
  std::map<Signature, std::uint32_t> known_signatures_;
};

PlanBuilder plan_from_traces(const std::string& source,
                             std::span<const std::filesystem::path> paths,
                             const PlanOptions& options);
PlanBuilder plan_from_run(const std::string& source, const PlanOptions& options);

/// The one of kReplayedOps that stands in for `op`, or kUnknown.
Op replayed_op(Op op);

/// Appends `call` to the rank's, with `recorded` in the library's ops and types for its signature.
/// Throws if that contradicts itself or its group.
void add_call(PlanBuilder& plan, int rank, const RecordedCall& recorded, PlannedCall call);

/// The calls that `keep` accepts, and may change, with their waits at the same points among them.
template <typename Keep>
std::vector<PlannedCall> keep_calls(const std::vector<PlannedCall>& calls, Keep keep) {
  std::vector<PlannedCall> kept;
  std::vector<std::uint32_t> kept_before = {0};
  for (PlannedCall call : calls) {
    if (keep(call)) kept.push_back(call);
    kept_before.push_back(static_cast<std::uint32_t>(kept.size()));
  }
  for (PlannedCall& call : kept) call.wait_before = kept_before[call.wait_before];
  return kept;
}

/// Gives the other ranks the calls that fit those of `rank`.
void derive_other_ranks(PlanBuilder& plan, int rank);

/// Throws, naming the ranks, the calls and the values, if they disagree or would deadlock.
std::vector<calls::Progress> check_calls(const PlanBuilder& plan);

/// Makes it safe for every call of the rank to block, by batching messages and postponing
/// asynchronous calls where need be, and settles all waits.
void order_calls(PlanBuilder& plan, int rank, calls::Progress progress);

/// "all_reduce of 1,024 float32 in group 0".
std::string call_words(const Plan& plan, const Signature& signature);
/// "[24, 6, 12]", cut short if long.
std::string list_words(std::span<const std::int64_t> numbers);

}  // namespace weft::replay
