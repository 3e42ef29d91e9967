// gpu_conformance BACKEND RANKS [CHECK...] runs the conformance checks on GPU buffers, with a
// process for each rank. It needs no test framework, so that scripts/gpu-check can carry it
// anywhere.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "tests/conformance/checks.h"
#include "tests/conformance/ranks.h"

namespace weft::test {
namespace {

std::vector<conformance::Check> checks_named(const std::vector<std::string>& names) {
  std::vector<conformance::Check> checks;
  for (const conformance::Check& check : conformance::all_checks()) {
    if (names.empty() || std::count(names.begin(), names.end(), check.name) > 0) {
      checks.push_back(check);
    }
  }
  return checks;
}

int conform_on_gpus(const std::string& backend, int ranks,
                    const std::vector<conformance::Check>& checks) {
  const auto body = [&](Communicator& comm) {
    for (const conformance::Check& check : checks) {
      if (std::string_view(check.name).find("scaled") != std::string_view::npos &&
          survey_gpus().gpus.at(comm.gpu()).compute_capability < 89) {
        fmt::print(stderr, "SKIPPED: this GPU has no 8-bit floats\n");
        continue;
      }
      if (comm.rank() == 0) fmt::print(stderr, "checking {}\n", check.name);
      conformance::Rig rig(comm, 100 * ranks, conformance::gpu_access(comm));
      check.run(rig);
    }
    // A rank skips its exit handlers, so a capture keeps only what its periodic flush has written.
    if (std::getenv("CUDA_INJECTION64_PATH") != nullptr) sleep(1);
  };
  const std::string failed =
      failures(run_ranks(RankKind::kProcess, ranks, body, [&](Options& options) {
        options.backend = backend;
        setenv("WEFT_RANK", std::to_string(options.membership->rank).c_str(), 1);  // For capture.
        // NCCL lets ranks share a GPU only if it takes them for different hosts.
        if (std::getenv("WEFT_TEST_RANKS_AS_HOSTS") == nullptr) return;
        setenv("NCCL_HOSTID", fmt::format("rank{}", options.membership->rank).c_str(), 1);
        setenv("NCCL_SOCKET_IFNAME", "lo", 1);
      }));
  fmt::print("{}", failed.empty() ? fmt::format("{} checks passed\n", checks.size()) : failed);
  return failed.empty() ? 0 : 1;
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  const int ranks = argc >= 3 ? std::atoi(argv[2]) : 0;
  const std::vector<std::string> names(argv + std::min(argc, 3), argv + argc);
  const auto checks = weft::test::checks_named(names);
  if (ranks < 1 || (!names.empty() && checks.size() != names.size())) {
    fmt::print(stderr, "usage: gpu_conformance BACKEND RANKS [CHECK...]\n");
    return 2;
  }
  return weft::test::conform_on_gpus(argv[1], ranks, checks);
}
