#pragma once

#include <string>
#include <vector>

namespace weft::job {

/// The CPUs of one physical core.
using Core = std::vector<int>;

/// The CPUs for one of a host's ranks: a core of its own, and a second for its transfer thread if
/// every rank can have two. Empty if the ranks outnumber the cores.
std::vector<int> cpus_for_rank(const std::vector<Core>& cores, int rank, int ranks);

/// Those of `cores` that are in a list as Linux writes them ("0-15,32-47"). All, if none is.
std::vector<Core> cores_in_list(const std::vector<Core>& cores, const std::string& list);

/// The cores that the calling thread may use.
std::vector<Core> allowed_cores();

/// Holds the calling thread, and those it starts, to its share of the CPUs that it may use.
void pin_rank(int rank, int ranks);

/// Holds every thread of the process to its share of those `cores` that are on its GPU's socket.
void pin_near_gpu(const std::vector<Core>& cores, const std::string& pci_address, int rank,
                  int ranks);

}  // namespace weft::job
