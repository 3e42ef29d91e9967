#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "profiler/replay/plan/plan.h"

namespace weft::replay {

/// In a draft, the Call::wait_before of a call whose wait the trace does not show. On a message
/// that is not is_async, it means that the message may or may not have blocked.
inline constexpr std::uint32_t kUnknownWait = 0;

/// A call in the job's own terms. Sizes are in elements of its own type.
struct RecordedCall {
  std::string op;  ///< As analysis::op_in_name() spells it.
  std::string dtype;
  std::int64_t element_bytes = 0;  ///< For a type that weft has no name for.
  ReduceOp reduce_op = ReduceOp::kSum;
  std::uint32_t group = 0;
  std::optional<std::int64_t> peer;
  std::int64_t in_elems = 0;
  std::int64_t out_elems = 0;
  std::vector<std::int64_t> in_parts;  ///< Empty if equal.
  std::vector<std::int64_t> out_parts;
};

/// A plan that is being put together, and is not yet checked.
class Draft {
 public:
  /// Throws if `ranks` is out of range.
  Draft(std::string source, std::int64_t ranks);

  Plan& plan() { return plan_; }
  const Plan& plan() const { return plan_; }
  int size() const { return static_cast<int>(plan_.ranks.size()); }
  /// The ranks whose calls were read.
  const std::vector<int>& recorded_ranks() const { return recorded_ranks_; }
  /// Notes that the rank's calls are read, and returns their list.
  std::vector<Call>& record_rank(int rank);

  /// These give the index of an equal one, if there is one. No `ranks` means all of them.
  std::uint32_t add_group(std::string_view name, const std::vector<std::int64_t>& ranks);
  std::uint32_t add_signature(const Signature& signature);

  /// Adds to the count of the assumption with this code, or starts one.
  void assume(std::string_view code, std::string_view message, std::int64_t count = 1);
  /// Throws Error(kBadInput), naming the source.
  [[noreturn]] void refuse(std::string_view problem) const;

  /// Drops the groups and signatures that no call uses.
  Plan finish() &&;

 private:
  std::string source_;
  Plan plan_;
  std::vector<int> recorded_ranks_;
  std::map<std::pair<std::string, std::vector<std::int64_t>>, std::uint32_t> groups_;
  std::map<Signature, std::uint32_t> signatures_;
};

/// The rank's place in the group, or -1.
int position_in(const Group& group, int rank);

/// Past any real size, so that it cannot overflow.
std::int64_t total_of(const std::vector<std::int64_t>& parts);

/// "all_reduce of 1,024 float32 in group 0".
std::string call_words(const Plan& plan, const Signature& signature);
/// "0-3, 7".
std::string rank_words(const std::vector<int>& ranks);
/// "[24, 6, 12]", cut short if long.
std::string list_words(const std::vector<std::int64_t>& numbers);

/// The job's size: what the trace states, else what the user does, else `seen`.
std::int64_t job_size(std::optional<std::int64_t> stated, std::int64_t seen,
                      const PlanOptions& options);

}  // namespace weft::replay
