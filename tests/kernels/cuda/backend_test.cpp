#include "kernels/cuda/peers.h"
#include "tests/conformance/checks.h"
#include "tests/kernels/cuda/on_gpu.h"
#include "weft/gpu.h"

namespace weft::test {
namespace {

using Integers = std::vector<std::int32_t>;

// start, start + step, ...
Integers ramp(std::size_t count, int start, int step = 1) {
  Integers values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = start + static_cast<int>(i) * step;
  return values;
}

void conform_on_cuda(int ranks, const std::function<void(Options&)>& adjust = {}) {
  CAPTURE(ranks);
  const auto body = [](Communicator& comm) {
    for (const conformance::Check& check : conformance::all_checks()) {
      conformance::Rig rig(comm, 100 * comm.size(), gpu_access(comm));
      check.run(rig);
    }
  };
  CHECK(failures(run_on_cuda(ranks, body, adjust)) == "");
}

TEST_CASE("every op matches its reference on cuda") {
  if (!has_gpu()) return;
  for (const int ranks : {1, 3, 4}) conform_on_cuda(ranks);
}

TEST_CASE("every op matches its reference on cuda when two ranks share a GPU") {
  if (has_gpu()) conform_on_cuda(2, [](Options& options) { options.gpu = 0; });
}

void move_more_than_a_stage(Communicator& comm) {
  constexpr std::size_t kCount = kernels::cuda::kStageBytes / sizeof(std::int32_t) + 1001;
  const int other = 1 - comm.rank();
  const OnGpu in(ramp(kCount, comm.rank()));
  const OnGpu out{Integers(kCount)};
  for (const auto algorithm : {AllReduceAlgorithm::kOneShot, AllReduceAlgorithm::kTwoShot}) {
    out.write(Integers(kCount));
    all_reduce(comm, in.buffer(), out.buffer(), {.algorithm = algorithm});
    require(out.read() == ramp(kCount, 1, 2), "all_reduce differs");
  }
  const Send sent{in.buffer(), other};
  const Recv received{out.buffer(), other};
  send_recv(comm, {&sent, 1}, {&received, 1});
  require(out.read() == ramp(kCount, other), "send_recv differs");
  broadcast(comm, in.buffer(), out.buffer(), 0);
  require(out.read() == ramp(kCount, 0), "broadcast differs");

  const OnGpu both(ramp(2 * kCount, comm.rank()));
  reduce_scatter(comm, both.buffer(), out.buffer());
  all_gather(comm, out.buffer(), both.buffer());
  require(both.read() == ramp(2 * kCount, 1, 2), "reduce_scatter and all_gather differ");
}

TEST_CASE("cuda moves buffers larger than its stages and pipes") {
  if (has_gpu()) CHECK(failures(run_on_cuda(2, move_more_than_a_stage)) == "");
}

void exchange_many(Communicator& comm) {
  constexpr std::size_t kCount = kernels::cuda::Exchange::kMostMessages;
  const int other = 1 - comm.rank();
  const OnGpu in(ramp(kCount, comm.rank()));
  const OnGpu out{Integers(kCount)};
  std::vector<Send> sends;
  std::vector<Recv> recvs;
  for (std::size_t i = 0; i < kCount; ++i) {
    sends.push_back({in.buffer().slice(i, 1), other});
    recvs.push_back({out.buffer().slice(i, 1), other});
  }
  send_recv(comm, sends, recvs);
  require(out.read() == ramp(kCount, other), "the messages differ");
}

TEST_CASE("cuda exchanges more messages than one launch holds") {
  if (has_gpu()) CHECK(failures(run_on_cuda(2, exchange_many)) == "");
}

std::shared_ptr<CUgraphExec_st> capture(Stream& stream, const std::function<void()>& work) {
  auto* const native = static_cast<cudaStream_t>(stream.native());
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  cuda_ok(cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal));
  work();
  cuda_ok(cudaStreamEndCapture(native, &graph));
  cuda_ok(cudaGraphInstantiate(&runnable, graph, 0));
  cuda_ok(cudaGraphDestroy(graph));
  return {runnable, cudaGraphExecDestroy};
}

void outgrow_fused_scratch(Communicator& comm) {
  constexpr std::int64_t kDepth = 600'000;  // More than the 2 MiB in which GPU memory is shared.
  const OnGpu zeros{std::vector<float>(kDepth)};
  const OnGpu product{std::vector<float>(comm.size())};
  all_gather_matmul(comm, {zeros.buffer(), {1, kDepth}}, {zeros.buffer(), {kDepth, 1}},
                    {product.buffer(), {comm.size(), 1}}, {.fusion = {FusedPath::kFused, 1}});
}

// Rounds, pipes and, in the fused op, signals and pulls on two streams.
void replay_a_graph(Communicator& comm) {
  constexpr int kCount = 5000;
  const int rank = comm.rank();
  const OnGpu in{Integers(kCount)};
  const OnGpu sum{Integers(kCount)};
  const OnGpu passed{Integers(kCount)};
  const OnGpu<float> shard({0, 0});
  const OnGpu<float> weight({2});
  const OnGpu product(std::vector<float>(6));
  Stream stream = make_cuda_stream(comm);
  const auto work = [&] {
    all_reduce(comm, in.buffer(), sum.buffer(), {.algorithm = AllReduceAlgorithm::kTwoShot},
               &stream);
    const Send sent{in.buffer(), (rank + 1) % 3};
    const Recv received{passed.buffer(), (rank + 2) % 3};
    send_recv(comm, {&sent, 1}, {&received, 1}, &stream);
    all_gather_matmul(comm, {shard.buffer(), {2, 1}}, {weight.buffer(), {1, 1}},
                      {product.buffer(), {6, 1}}, {.fusion = {FusedPath::kFused, 2}}, &stream);
  };
  work();  // Allocates what the fused op needs.
  stream.synchronize();
  const auto graph = capture(stream, work);
  outgrow_fused_scratch(comm);
  for (int replay = 1; replay <= 5; ++replay) {
    in.write(ramp(kCount, rank, replay));
    shard.write({static_cast<float>(replay * rank), static_cast<float>(replay)});
    cuda_ok(cudaGraphLaunch(graph.get(), static_cast<cudaStream_t>(stream.native())));
    if (replay % 2 == 0) barrier(comm, &stream);
    stream.synchronize();
    require(sum.read() == ramp(kCount, 3, 3 * replay), "the replayed all_reduce differs");
    require(passed.read() == ramp(kCount, (rank + 2) % 3, replay), "the replayed message differs");
    const auto unit = static_cast<float>(2 * replay);
    require(product.read() == std::vector<float>{0, unit, unit, unit, 2 * unit, unit},
            "the replayed product differs");
  }
}

TEST_CASE("a captured graph replays with new inputs, between ordinary and larger calls") {
  if (has_gpu()) CHECK(failures(run_on_cuda(3, replay_a_graph)) == "");
}

void sum_of(Communicator& comm, std::size_t count) {
  const OnGpu values{Integers(count)};
  all_reduce(comm, values.buffer(), values.buffer());
}

// The last rank stays alive, and out of the call.
std::vector<RankOutcome> without_last_rank(int ranks, const RankBody& body) {
  const std::array<Gate, 2> gates;
  const auto present = [&](Communicator& comm) {
    if (comm.rank() < ranks - 1) return gates.at(comm.rank()).open_after([&] { body(comm); });
    for (int rank = 0; rank < ranks - 1; ++rank) gates.at(rank).pass();
  };
  return run_on_cuda(ranks, present, [](Options& options) {
    if (options.membership->rank == 0) options.timeout = std::chrono::seconds(3);
  });
}

TEST_CASE("a kernel that waits for a missing rank ends at the deadline, and names it") {
  if (!has_gpu()) return;
  const auto outcomes = without_last_rank(3, [](Communicator& comm) { sum_of(comm, 10); });
  expect_errors(outcomes, {0}, ErrorCode::kTimeout, {"all_reduce #1", "from rank 2 after 3 s"});
  expect_errors(outcomes, {1}, ErrorCode::kTimeout, {"rank 0", "nothing from rank 2"});
}

TEST_CASE("an abort ends other ranks' waits for a collective, a message and a signal") {
  if (!has_gpu()) return;
  const std::array<Gate, 3> gates;
  const auto outcomes = run_on_cuda(4, [&](Communicator& comm) {
    if (comm.rank() == 3) {
      barrier(comm);
      comm.abort("no more work");
      for (const Gate& gate : gates) gate.pass();
      return;
    }
    gates.at(comm.rank()).open_after([&] {
      const OnGpu<float> value({0});
      Stream stream = make_cuda_stream(comm);
      barrier(comm);
      if (comm.rank() == 0) barrier(comm, &stream);
      if (comm.rank() == 1) recv(comm, value.buffer(), 3, &stream);
      if (comm.rank() == 2) wait_signal(comm, 3, 0, &stream);
      stream.synchronize();
    });
  });
  expect_errors(outcomes, {0, 1, 2}, ErrorCode::kPeerFailed, {"rank 3"});
}

TEST_CASE("kernels notice calls and messages that do not match") {
  if (!has_gpu()) return;
  const auto calls =
      run_on_cuda(2, [](Communicator& comm) { sum_of(comm, comm.rank() == 0 ? 10 : 50'000); });
  expect_errors(calls, {0, 1}, ErrorCode::kMismatch, {"all_reduce #1"});
  const std::string both = failures(calls);  // One rank may only hear of it.
  CHECK(both.find("40 bytes") != std::string::npos);
  CHECK(both.find("200000 bytes") != std::string::npos);

  const auto messages = run_on_cuda(2, [](Communicator& comm) {
    const OnGpu values{Integers(3 + comm.rank())};
    comm.rank() == 0 ? send(comm, values.buffer(), 1) : recv(comm, values.buffer(), 0);
  });
  expect_errors(messages, {1}, ErrorCode::kMismatch, {"sent 12 bytes", "expects 16 bytes"});
}

TEST_CASE("an all-to-all on cuda notices a rank that sends itself more than it expects") {
  if (!has_gpu()) return;
  const auto outcomes = run_on_cuda(1, [](Communicator& comm) {
    const OnGpu in{Integers(4)};
    const OnGpu out{Integers(4)};
    all_to_all_single(comm, in.buffer(), out.buffer().slice(0, 2));
  });
  expect_errors(outcomes, {0}, ErrorCode::kMismatch, {"sends 4 elements to rank 0", "expects 2"});
}

}  // namespace
}  // namespace weft::test
