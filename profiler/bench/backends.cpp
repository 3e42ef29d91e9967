#include "profiler/bench/backends.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "profiler/bench/units.h"

namespace weft::bench {

void check_backend(std::string_view backend, bool is_paced) {
  constexpr std::array kBackends = {"shm", "mpi", "tcp", "cuda", "nccl", "auto"};
  if (std::find(kBackends.begin(), kBackends.end(), backend) == kBackends.end()) {
    refuse_value("--backend", backend, fmt::format("one of {}", fmt::join(kBackends, ", ")));
  }
  if (is_paced && backend != "shm") {
    refuse_flags(fmt::format("--link needs --backend shm. Leave it out with {}.", backend));
  }
}

bool stays_on_one_host(std::string_view backend) { return backend == "shm" || backend == "cuda"; }

std::optional<std::string> launcher_needed(std::string_view backend, int ranks) {
  if (backend == "mpi") return fmt::format("mpirun -n {}", ranks);
  if (backend == "tcp") return fmt::format("torchrun --no-python --nproc-per-node {}", ranks);
  return std::nullopt;
}

std::optional<Membership> launcher_to_join(std::string_view backend, bool wants_own_ranks) {
  std::optional<Membership> member = membership_from_environment();
  if (member && member->ranks == 1 && wants_own_ranks && !launcher_needed(backend, 1)) return {};
  return member;
}

bool is_later_rank() {
  const std::optional<Membership> member = membership_from_environment();
  return member && member->rank > 0;
}

}  // namespace weft::bench
