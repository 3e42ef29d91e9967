#include <cuda_runtime_api.h>

#include <csignal>

#include "tests/core/outcomes.h"
#include "tests/nccl/gpu_ranks.h"
#include "tests/support/gpu/simulator.h"

namespace weft::test {
namespace {

void reduce_on_gpu(Communicator& comm, std::size_t count = 8, Stream* stream = nullptr) {
  const GpuBuffer data(comm, count, DType::kInt8);
  all_reduce(comm, data.view(), data.view(), {}, stream);
  if (stream != nullptr) stream->synchronize();
}

void require_error(ErrorCode code, const std::string& words, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    require(error.code() == code && std::string(error.what()).find(words) != std::string::npos,
            error.what());
    return;
  }
  require(false, "no error said: " + words);
}

TEST_CASE("a stuck rank is named at the deadline") {
  for (const bool on_stream : {false, true}) {
    const Gate gate;
    const auto body = [&](Communicator& comm) {
      if (comm.rank() == 2) return gate.pass();
      Stream stream = make_cuda_stream(comm);
      gate.open_after([&] { reduce_on_gpu(comm, 8, on_stream ? &stream : nullptr); });
    };
    expect_errors(run_on_nccl(3, body, std::chrono::seconds(2)), {0, 1}, ErrorCode::kTimeout,
                  {"all_reduce #1", "nothing from rank 2"});
  }
}

TEST_CASE("a death or an abort ends the other rank's wait for its GPU") {
  const auto die = [](Communicator& comm) {
    barrier(comm);
    comm.rank() == 1 ? static_cast<void>(raise(SIGKILL)) : reduce_on_gpu(comm);
  };
  expect_errors(run_on_nccl(2, die), {0}, ErrorCode::kPeerFailed, {"rank 1 has died"});
  const auto outcomes = run_on_nccl(2, [](Communicator& comm) {
    barrier(comm);
    if (comm.rank() == 1) comm.abort("enough");
    reduce_on_gpu(comm);
  });
  expect_errors(outcomes, {0}, ErrorCode::kPeerFailed, {"enough"});
  expect_errors(outcomes, {1}, ErrorCode::kAborted, {"enough"});
}

TEST_CASE("an error of NCCL aborts the host's calls too") {
  const auto body = [](Communicator& comm) {
    try {
      reduce_on_gpu(comm, 8 + comm.rank());
    } catch (const Error&) {
      barrier(comm);
    }
  };
  for (const RankOutcome& outcome : run_on_nccl(2, body)) {
    CHECK(outcome.message.find("was aborted") != std::string::npos);
    CHECK(outcome.message.find("NCCL failed") != std::string::npos);
  }
}

TEST_CASE("mixed devices are refused, and the communicator stays usable") {
  const auto body = [](Communicator& comm) {
    constexpr ErrorCode kRefused = ErrorCode::kInvalidArgument;
    std::vector<float> host(4);
    const GpuBuffer gpu(comm, 4, DType::kFloat32);
    Stream host_stream;
    Stream gpu_stream = make_cuda_stream(comm);
    require_error(kRefused, "one device", [&] { all_reduce(comm, host, gpu.view()); });
    require_error(kRefused, "a cuda stream",
                  [&] { all_reduce(comm, host, host, {}, &gpu_stream); });
    require_error(kRefused, "a host stream",
                  [&] { all_reduce(comm, gpu.view(), gpu.view(), {}, &host_stream); });
    cudaStream_t elsewhere = nullptr;
    cudaSetDevice(3);
    cudaStreamCreate(&elsewhere);
    require_error(kRefused, "on GPU 3", [&] { borrow_cuda_stream(comm, elsewhere); });
    reduce_on_gpu(comm);
    int current = 0;
    cudaGetDevice(&current);
    require(current == 3, "the call changed the current device");
  };
  CHECK(failures(run_on_nccl(2, body)) == "");
}

TEST_CASE("a rank makes a context on its own GPU only") {
  const auto body = [](Communicator& comm) {
    reduce_on_gpu(comm);
    for (int device = 0; device < sim::device_count(); ++device) {
      require(sim::has_context(device) == (device == comm.gpu()), fmt::format("GPU {}", device));
    }
  };
  CHECK(failures(run_on_nccl(2, body)) == "");
}

TEST_CASE("calls on alternating streams keep their order, also in a replayed graph") {
  const auto body = [](Communicator& comm) {
    conformance::Rig rig(comm, 1, conformance::gpu_access(comm));
    const auto data = rig.upload({1}, DType::kInt64);
    std::array<Stream, 2> streams = {make_cuda_stream(comm), make_cuda_stream(comm)};
    const auto double_it = [&](int times) {
      for (int i = 0; i < times; ++i)
        all_reduce(comm, data.buffer, data.buffer, {}, &streams.at(i % 2));
    };
    double_it(21);
    auto* const origin = static_cast<cudaStream_t>(streams[0].native());
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal);
    streams[1].wait(streams[0].record());
    double_it(5);
    require(cudaStreamEndCapture(origin, &graph) == cudaSuccess, "the capture broke");
    cudaGraphInstantiate(&replay, graph, 0);
    for (int i = 0; i < 2; ++i) cudaGraphLaunch(replay, origin);
    double_it(2);
    streams[1].synchronize();
    rig.expect(data.buffer, {0x1p33}, "33 doublings");
    cudaGraphExecDestroy(replay);
    cudaGraphDestroy(graph);
  };
  CHECK(failures(run_on_nccl(2, body)) == "");
}

}  // namespace
}  // namespace weft::test
