#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weft/weft.h"

namespace weft::test {

struct RankOutcome {
  std::optional<ErrorCode> code;  ///< If it threw a weft::Error.
  std::string message;            ///< Of whatever it threw.
  int signal = 0;                 ///< That killed it.
};

using RankBody = std::function<void(Communicator& comm)>;

/// Threads let ThreadSanitizer see races between ranks; processes are what users run.
enum class RankKind { kThread, kProcess };

/// Options for one rank of a job that no other test shares, with a deadline fit for a test.
Options options_for(int rank, int ranks, const std::string& job);
std::string unique_job();
/// On loopback.
int free_port();

/// Runs `body(rank)` for each rank at once.
std::vector<RankOutcome> run_each(RankKind kind, int ranks, const std::function<void(int)>& body);

/// Connects the ranks on shm first. `adjust` may change their options.
std::vector<RankOutcome> run_ranks(RankKind kind, int ranks, const RankBody& body,
                                   const std::function<void(Options&)>& adjust = {});

/// A line for each rank that failed; empty if none did.
std::string failures(const std::vector<RankOutcome>& outcomes);

}  // namespace weft::test
