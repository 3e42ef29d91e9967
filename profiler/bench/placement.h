#pragma once

#include <vector>

namespace weft::bench {

/// The CPUs of one physical core.
using Core = std::vector<int>;

/// The CPUs for one of a host's ranks: a core of its own, and a second for its transfer thread if
/// every rank can have two. Empty if the ranks outnumber the cores.
std::vector<int> cpus_for_rank(const std::vector<Core>& cores, int rank, int ranks);

/// Holds the calling thread, and those it starts, to its share of the CPUs that it may use.
void pin_rank(int rank, int ranks);

}  // namespace weft::bench
