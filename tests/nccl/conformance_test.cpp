// Built twice: on the stand-ins, and on the real libraries.

#include "tests/nccl/gpu_ranks.h"

namespace weft::test {
namespace {

TEST_CASE("every op matches its reference on nccl") {
  for (const int ranks : {1, 2, 3, 4}) {
    if (!can_run_nccl(ranks)) return;
    CAPTURE(ranks);
    const auto body = [ranks](Communicator& comm) {
      for (const conformance::Check& check : conformance::all_checks()) {
        conformance::Rig rig(comm, 300 + ranks, conformance::gpu_access(comm));
        check.run(rig);
      }
    };
    CHECK(failures(run_on_nccl(ranks, body)) == "");
  }
}

TEST_CASE("one communicator serves host and GPU buffers in turn") {
  if (!can_run_nccl(2)) return;
  const auto body = [](Communicator& comm) {
    conformance::Rig host(comm, 1);
    conformance::Rig gpu(comm, 2, conformance::gpu_access(comm));
    host.require(comm.backend() == "shm", "the host's back end is not shm");
    host.require(comm.gpu() == comm.rank() && !comm.shares_gpu(), "the rank has the wrong GPU");
    Stream host_stream;
    Stream gpu_stream = make_cuda_stream(comm);
    const auto on_host = host.upload({1.0 + comm.rank()}, DType::kInt32);
    const auto on_gpu = gpu.upload({10.0 + comm.rank()}, DType::kInt32);
    for (int round = 0; round < 4; ++round) {
      all_reduce(comm, on_gpu.buffer, on_gpu.buffer, {}, round % 2 == 0 ? &gpu_stream : nullptr);
      all_reduce(comm, on_host.buffer, on_host.buffer, {}, round < 2 ? &host_stream : nullptr);
    }
    host.expect(on_host.buffer, {3 * 8}, "the host's sum");
    gpu.expect(on_gpu.buffer, {21 * 8}, "the GPU's sum");
  };
  CHECK(failures(run_on_nccl(2, body)) == "");
}

}  // namespace
}  // namespace weft::test
