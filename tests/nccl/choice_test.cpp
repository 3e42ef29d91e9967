#include "tests/core/outcomes.h"
#include "tests/nccl/gpu_ranks.h"

namespace weft::test {
namespace {

using Variables = std::vector<std::pair<std::string, std::string>>;

/// Both ranks' choice or error, if they are the same.
std::string choice(const char* backend, const Variables& variables, bool spans_hosts = false) {
  const std::string job = unique_job();
  const std::string port = std::to_string(free_port());
  const auto outcomes = run_each(RankKind::kProcess, 2, [&](int rank) {
    Options options = options_for(rank, 2, job);
    options.backend = backend;
    Variables all = variables;
    if (spans_hosts) {
      options.membership.reset();
      all.insert(all.end(), {{"RANK", std::to_string(rank)},
                             {"WORLD_SIZE", "2"},
                             {"LOCAL_WORLD_SIZE", "1"},
                             {"MASTER_ADDR", "127.0.0.1"},
                             {"WEFT_PORT", port}});
    }
    for (const auto& variable : all) setenv(variable.first.c_str(), variable.second.c_str(), 1);
    Communicator comm(options);
    if (comm.gpu() >= 0) {
      conformance::Rig rig(comm, 5, conformance::gpu_access(comm));
      spans_hosts ? check_split(rig) : check_broadcast(rig);
    }
    throw std::runtime_error(fmt::format("{} + {}: {}", comm.backend(),
                                         comm.gpu() >= 0 ? comm.backend(Device::kCuda) : "nothing",
                                         comm.backend_reason()));
  });
  CHECK(outcomes[0].message == outcomes[1].message);
  return outcomes[0].message;
}

const Variables kNoPeerAccess = {{"WEFT_SIMULATED_PEER_ACCESS", "0"}};
const Variables kOneGpu = {{"WEFT_SIMULATED_GPUS", "1"}};
const Variables kNoGpu = {{"WEFT_SIMULATED_GPUS", "0"}};

TEST_CASE("auto chooses by GPUs, peer access and hosts, and says why") {
  CHECK(choice("auto", {}).starts_with("shm + cuda: the GPUs are on one host, with peer access"));
  CHECK(choice("auto", kOneGpu) == "shm + cuda: the ranks are on one host, and some share a GPU");
  CHECK(choice("auto", kNoPeerAccess) ==
        "shm + nccl: the GPU of rank 0 lacks peer access to another's");
  CHECK(choice("auto", {}, true) == "tcp + nccl: the ranks span hosts");
  CHECK(choice("auto", kNoGpu).starts_with("shm + nothing: rank 0 has no GPU"));
  CHECK(choice("auto", kOneGpu, true)
            .starts_with("tcp + nothing: the ranks span hosts, and ranks share"));
}

TEST_CASE("a back end that cannot run says why on all ranks") {
  CHECK(choice("cuda", kNoPeerAccess).ends_with("lacks peer access to another's. Use nccl."));
  CHECK(choice("nccl", kOneGpu).ends_with("Start one rank for each GPU, or use cuda."));
  CHECK(choice("nccl", kNoGpu).ends_with("Check nvidia-smi and CUDA_VISIBLE_DEVICES."));
}

}  // namespace
}  // namespace weft::test
