#include "profiler/job/placement.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace weft::job {
namespace {

int first_sibling(int cpu) {
  std::ifstream list(
      fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
  int first = 0;
  return list >> first ? first : cpu;
}

void pin_thread(pid_t thread, const std::vector<int>& cpus) {
  if (cpus.empty()) return;
  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  for (const int cpu : cpus) CPU_SET(cpu, &chosen);
  sched_setaffinity(thread, sizeof(chosen), &chosen);  // If refused, times are only noisier.
}

}  // namespace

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

std::vector<Core> cores_in_list(const std::vector<Core>& cores, const std::string& list) {
  std::vector<Core> listed;
  std::istringstream text(list);
  for (int first = 0; text >> first; text.ignore()) {
    int last = first;
    if (text.peek() == '-') text.ignore() >> last;
    std::copy_if(cores.begin(), cores.end(), std::back_inserter(listed),
                 [&](const Core& core) { return first <= core[0] && core[0] <= last; });
  }
  return listed.empty() ? cores : listed;
}

std::vector<int> cpus_for_rank(const std::vector<Core>& cores, int rank, int ranks) {
  constexpr std::size_t kThreadsPerRank = 2;  // One computes, and one transfers.
  const std::size_t each = std::min(cores.size() / ranks, kThreadsPerRank);
  std::vector<int> cpus;
  for (std::size_t core = rank * each; core < (rank + 1) * each; ++core) {
    cpus.insert(cpus.end(), cores[core].begin(), cores[core].end());
  }
  return cpus;
}

void pin_rank(int rank, int ranks) { pin_thread(0, cpus_for_rank(allowed_cores(), rank, ranks)); }

void pin_near_gpu(const std::vector<Core>& cores, const std::string& pci_address, int rank,
                  int ranks) {
  std::string list;
  std::ifstream(fmt::format("/sys/bus/pci/devices/{}/local_cpulist", pci_address)) >> list;
  const std::vector<Core> near = cores_in_list(cores, list);
  std::vector<int> cpus = cpus_for_rank(near, rank, ranks);
  if (cpus.empty()) {
    for (const Core& core : near) cpus.insert(cpus.end(), core.begin(), core.end());
  }
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    pin_thread(std::stoi(thread.path().filename()), cpus);
  }
}

}  // namespace weft::job
