#include "tests/core/outcomes.h"
#include "tests/nccl/gpu_ranks.h"
#include "weft/half.h"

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

TEST_CASE("auto gives NCCL the all-reduces above 8 MiB, and no others") {
  const auto body = [](Communicator& comm) {
    // The types of the partial sums tell who summed: in bfloat16, 256 + 1 + 1 stays 256.
    const auto sum_of = [&comm](std::size_t count) {
      std::vector<BFloat16> values(count, to_bfloat16(comm.rank() == 1 ? 256.0F : 1.0F));
      const GpuBuffer gpu(comm, count, DType::kBFloat16);
      copy(comm, gpu.view(), values);
      all_reduce(comm, gpu.view(), gpu.view());
      copy(comm, values, gpu.view());
      return std::pair(to_float(values.front()), to_float(values.back()));
    };
    constexpr std::size_t kCount = 4 << 20;
    require(sum_of(kCount) == std::pair(258.0F, 258.0F), "weft's sum");
    const auto [first, last] = sum_of(kCount + 1);
    require(std::min(first, last) == 256 && std::max(first, last) <= 258, "NCCL's sum");
    require(sum_of(8) == std::pair(258.0F, 258.0F), "weft's sum afterwards");
  };
  CHECK(failures(run_ranks(RankKind::kProcess, 3, body,
                           [](Options& options) { options.backend = "auto"; })) == "");
}

TEST_CASE("row scales give the same products where cuBLASLt has none") {
  const auto outcomes = run_on_nccl(2, [](Communicator& comm) {
    setenv("WEFT_SIMULATED_ROW_SCALES", "0", 1);
    conformance::Rig rig(comm, 5, conformance::gpu_access(comm));
    check_all_gather_scaled_matmul(rig);
    check_scaled_matmul_reduce_scatter(rig);
  });
  CHECK(failures(outcomes) == "");
}

}  // namespace
}  // namespace weft::test
