#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weft/communicator.h"

/// What --backend allows, in a benchmark and in a replay alike.
namespace weft::bench {

inline constexpr const char* kBackendHelp = "shm (the default), mpi, tcp, cuda, nccl or auto";
/// How many ranks weft starts itself.
inline constexpr int kMostOwnRanks = 64;

/// Throws Error(kInvalidArgument) for an unknown back end, or one that cannot pace its link.
void check_backend(std::string_view backend, bool is_paced);

/// Whether all its ranks are on one host.
bool stays_on_one_host(std::string_view backend);

/// "mpirun -n 4", if weft cannot start this back end's ranks itself.
std::optional<std::string> launcher_needed(std::string_view backend, int ranks);

/// This process's place in a launcher's job. A shell that srun started as its one task has none if
/// it `wants_own_ranks`, and can start them.
std::optional<Membership> launcher_to_join(std::string_view backend, bool wants_own_ranks);

/// Whether a launcher started this process as a rank other than 0.
bool is_later_rank();

}  // namespace weft::bench
