#include "profiler/bench/placement.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <map>

namespace weft::bench {
namespace {

int first_sibling(int cpu) {
  std::ifstream list(
      fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
  int first = 0;
  return list >> first ? first : cpu;
}

std::vector<Core> allowed_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return {};
  std::map<int, Core> by_sibling;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) by_sibling[first_sibling(cpu)].push_back(cpu);
  }
  std::vector<Core> cores;
  cores.reserve(by_sibling.size());
  for (const auto& entry : by_sibling) cores.push_back(entry.second);
  return cores;
}

}  // namespace

std::vector<int> cpus_for_rank(const std::vector<Core>& cores, int rank, int ranks) {
  const std::size_t each = std::min<std::size_t>(cores.size() / ranks, 2);
  std::vector<int> cpus;
  for (std::size_t core = rank * each; core < (rank + 1) * each; ++core) {
    cpus.insert(cpus.end(), cores[core].begin(), cores[core].end());
  }
  return cpus;
}

void pin_rank(int rank, int ranks) {
  const std::vector<int> cpus = cpus_for_rank(allowed_cores(), rank, ranks);
  if (cpus.empty()) return;
  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  for (const int cpu : cpus) CPU_SET(cpu, &chosen);
  sched_setaffinity(0, sizeof(chosen), &chosen);  // If refused, times are only noisier.
}

}  // namespace weft::bench
