#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "profiler/replay/plan/draft.h"

/// The stages of make_plan(), in order. All throw Error(kBadInput).
namespace weft::replay {

Draft draft_from_execution_traces(const std::string& source,
                                  std::span<const std::filesystem::path> files,
                                  const PlanOptions& options);
Draft draft_from_run(const std::string& source, const model::Run& run, const PlanOptions& options);

/// Gives the other ranks the calls that fit those of `rank`.
void derive_other_ranks(Draft& draft, int rank);

struct Participant {
  int rank = 0;
  std::uint32_t call = 0;
};

/// Which calls are one collective, or one message.
struct Matching {
  std::vector<Participant> participants;
  std::vector<std::size_t> starts = {0};  ///< Of each operation's participants, and then their end.

  std::size_t size() const { return starts.size() - 1; }
  std::span<const Participant> operation(std::size_t index) const {
    return std::span(participants).subspan(starts[index], starts[index + 1] - starts[index]);
  }
};

/// Throws, naming the ranks, the call and the values, where ranks disagree.
Matching match_calls(const Draft& draft);

/// Throws if the job would deadlock. Otherwise makes it safe for every call to block, by batching
/// messages and postponing asynchronous calls where need be, and settles all waits.
void order_calls(Draft& draft, const Matching& matching);

}  // namespace weft::replay
