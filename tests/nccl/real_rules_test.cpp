// What only shows because the stand-in does as NCCL does: it launches from other threads, connects
// at the first call, and does not return from an abort while a graph or a kernel is left.

#include <cuda_runtime_api.h>

#include <csignal>
#include <thread>

#include "tests/core/outcomes.h"
#include "tests/nccl/gpu_ranks.h"
#include "tests/support/gpu/simulator.h"

namespace weft::test {
namespace {

/// A rank that hangs is killed, so that the test fails and does not hang with it.
std::vector<RankOutcome> run_with_alarm(const RankBody& body, std::chrono::seconds timeout) {
  const auto guarded = [&](Communicator& comm) {
    alarm(60);
    body(comm);
  };
  return run_on_nccl(2, guarded, timeout);
}

/// Rank 1 dies, or stays alive and does nothing until rank 0 is through `rest`.
void expect_lost_peer(const std::function<void(Communicator&, const std::function<void()>&)>& job) {
  for (const bool dies : {true, false}) {
    CAPTURE(dies);
    const Gate gate;
    const auto body = [&](Communicator& comm) {
      const auto lose_peer = [&] {
        barrier(comm);
        if (comm.rank() == 0) return;
        if (!dies) gate.pass();
        raise(SIGKILL);
      };
      gate.open_after([&] { job(comm, lose_peer); });
    };
    const auto outcomes = run_with_alarm(body, std::chrono::seconds(dies ? 120 : 2));
    CHECK(outcomes[0].signal == 0);
    expect_errors(outcomes, {0}, dies ? ErrorCode::kPeerFailed : ErrorCode::kTimeout, {"rank 0"});
  }
}

TEST_CASE("a peer that is lost while NCCL connects ends in an error") {
  expect_lost_peer([](Communicator& comm, const auto& lose_peer) {
    const GpuBuffer data(comm, 8, DType::kInt8);
    lose_peer();
    all_reduce(comm, data.view(), data.view());
  });
}

TEST_CASE("a lost peer ends in an error while a graph is alive") {
  expect_lost_peer([](Communicator& comm, const auto& lose_peer) {
    const GpuBuffer data(comm, 8, DType::kInt8);
    Stream stream = make_cuda_stream(comm);
    auto* const native = static_cast<cudaStream_t>(stream.native());
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal);
    all_reduce(comm, data.view(), data.view(), {}, &stream);
    cudaStreamEndCapture(native, &graph);
    cudaGraphInstantiate(&replay, graph, 0);
    lose_peer();
    cudaGraphLaunch(replay, native);
    stream.synchronize();
  });
}

TEST_CASE("a lost peer ends in an error while a sibling communicator waits for it too") {
  expect_lost_peer([](Communicator& comm, const auto& lose_peer) {
    std::optional<Communicator> sibling = comm.split(0, comm.rank());
    Stream first = make_cuda_stream(comm);
    Stream second = make_cuda_stream(sibling.value());
    // Freed first, which waits for every kernel of the device.
    const std::array data = {GpuBuffer(comm, 8, DType::kInt8), GpuBuffer(comm, 8, DType::kInt8)};
    const auto reduce_on_both = [&] {
      all_reduce(comm, data[0].view(), data[0].view(), {}, &first);
      all_reduce(sibling.value(), data[1].view(), data[1].view(), {}, &second);
      first.synchronize();
      second.synchronize();
    };
    reduce_on_both();
    lose_peer();
    reduce_on_both();
  });
}

TEST_CASE("a lost peer ends in an error while a sibling's graph waits for it too") {
  expect_lost_peer([](Communicator& comm, const auto& lose_peer) {
    std::optional<Communicator> sibling = comm.split(0, comm.rank());
    Stream stream = make_cuda_stream(sibling.value());
    const std::array data = {GpuBuffer(comm, 8, DType::kInt8), GpuBuffer(comm, 8, DType::kInt8)};
    all_reduce(comm, data[0].view(), data[0].view());
    auto* const native = static_cast<cudaStream_t>(stream.native());
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal);
    all_reduce(sibling.value(), data[1].view(), data[1].view(), {}, &stream);
    cudaStreamEndCapture(native, &graph);
    cudaGraphInstantiate(&replay, graph, 0);
    lose_peer();
    cudaGraphLaunch(replay, native);
    all_reduce(comm, data[0].view(), data[0].view());
  });
}

TEST_CASE("calls on a thread's default stream keep their order with its other work") {
  for (const char* blocking : {"0", "1"}) {
    const auto body = [](Communicator& comm) {
      conformance::Rig rig(comm, 1, conformance::gpu_access(comm));
      const auto data = rig.upload({0}, DType::kUInt8);
      cudaSetDevice(comm.gpu());
      Stream stream = borrow_cuda_stream(comm, cudaStreamPerThread);
      sim::enqueue(cudaStreamPerThread, {},
                   [] { std::this_thread::sleep_for(std::chrono::milliseconds(50)); });
      cudaMemsetAsync(data.buffer.data, 3, 1, cudaStreamPerThread);
      all_reduce(comm, data.buffer, data.buffer, {}, &stream);
      stream.synchronize();
      rig.expect(data.buffer, {6}, "the sum");

      // On another thread the handle would mean another stream.
      int refusals = 0;
      const auto count_refusal = [&](const std::function<void()>& use) {
        try {
          use();
        } catch (const Error& error) {
          refusals += error.code() == ErrorCode::kInvalidArgument ? 1 : 0;
        }
      };
      std::thread([&] {
        count_refusal([&] { stream.synchronize(); });
        count_refusal([&] { all_reduce(comm, data.buffer, data.buffer, {}, &stream); });
      }).join();
      require(refusals == 2, "another thread could use the stream");
    };
    setenv("NCCL_COMM_BLOCKING", blocking, 1);
    CHECK(failures(run_with_alarm(body, std::chrono::seconds(120))) == "");
    unsetenv("NCCL_COMM_BLOCKING");
  }
}

}  // namespace
}  // namespace weft::test
