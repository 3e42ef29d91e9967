#include <cuda_runtime_api.h>
#include <cupti.h>
#include <doctest/doctest.h>
#include <nvtx3/nvToolsExt.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "kernels/cuda/check.h"
#include "profiler/spool/bounds.h"
#include "tests/profiler/capture/captured.h"
#include "tests/support/gpu/simulator.h"

namespace weft::test {
namespace {

using kernels::cuda::check;

int run_on_gpu(const Capture& capture, const std::function<void()>& program) {
  return capture.run([&] {
    setenv("CUDA_INJECTION64_PATH", std::getenv("NVTX_INJECTION64_PATH"), 1);
    program();
  });
}

void launch_named(const char* name, cudaStream_t stream = nullptr) {
  const sim::ApiCall call("cudaLaunchKernel");
  check(sim::enqueue(stream, {sim::Activity::Kind::kKernel, name, dim3(3, 2), dim3(64)}, [] {}),
        "launch");
}

void launch_and_wait(const char* name) {
  launch_named(name);
  check(cudaDeviceSynchronize(), "wait");
}

bool has_text(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_CASE("a kernel is demangled, and tied to its launch and to the innermost range around that") {
  const Capture capture;
  REQUIRE(run_on_gpu(capture, [] {
            nvtxRangePushA("step");
            nvtxRangePushA("ended before");
            nvtxRangePop();
            nvtxRangePushA("layer");
            launch_named("_ZN3net5scaleIfEEvPT_i");
            nvtxRangePop();
            check(cudaDeviceSynchronize(), "wait");
            nvtxRangePop();
          }) == 0);
  const model::Run run = capture.read();
  CHECK(warning_counts(run) == "");
  CHECK(run.attributes.contains(model::attribute::kSimulatedGpu));
  const CapturedEvent kernel = only_event(run, "void net::scale<float>(float*, int)");
  const CapturedEvent launch = only_event(run, "cudaLaunchKernel");
  CHECK(kernel.label.category == "kernel");
  CHECK(launch.label.category == "cuda_runtime");
  CHECK(has_text(kernel.args, R"("grid":[3,2,1],"block":[64,1,1],"nvtx range":"layer")"));
  CHECK(has_text(kernel.args, launch.args.substr(1, launch.args.size() - 2) + ","));
  CHECK(launch.track.thread_id == only_event(run, "layer").track.thread_id);
  // One clock: the host's range was open from before the launch until after the kernel.
  CHECK(only_event(run, "step").start_ns <= launch.start_ns);
  CHECK(launch.start_ns <= kernel.start_ns);
  CHECK(kernel.end_ns <= only_event(run, "step").end_ns);
}

TEST_CASE("copies and fills have PyTorch's names, and their sizes") {
  const Capture capture;
  REQUIRE(run_on_gpu(capture, [] {
            std::array<void*, 2> memory{};
            for (const int device : {1, 0}) {
              check(cudaSetDevice(device), "choose");
              check(cudaMalloc(&memory.at(device), 4096), "allocate");
            }
            std::array<char, 100> host{};
            check(cudaMemset(memory[0], 0, 4096), "fill");
            check(cudaMemcpy(memory[0], host.data(), 100, cudaMemcpyHostToDevice), "upload");
            check(cudaMemcpy(memory[1], memory[0], 512, cudaMemcpyDefault), "copy");
            check(cudaDeviceSynchronize(), "wait");
          }) == 0);
  const model::Run run = capture.read();
  CHECK(only_event(run, "Memset (Device)").label.category == "gpu_memset");
  CHECK(has_text(only_event(run, "Memcpy HtoD (Pageable -> Device)").args, R"("bytes":100,)"));
  const CapturedEvent peer = only_event(run, "Memcpy PtoP (Device -> Device)");
  CHECK(peer.label.category == "gpu_memcpy");
  CHECK(has_text(peer.args, R"("fromDevice":0,"toDevice":1,"bytes":512,)"));
  CHECK(events_named(run, "cudaSetDevice").empty());
}

TEST_CASE("a graph's kernels belong to the range that launched the graph") {
  const Capture capture;
  REQUIRE(run_on_gpu(capture, [] {
            cudaStream_t stream = nullptr;
            cudaGraph_t graph = nullptr;
            cudaGraphExec_t ready = nullptr;
            check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
            check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "capture");
            launch_named("node", stream);
            check(cudaStreamEndCapture(stream, &graph), "capture");
            check(cudaGraphInstantiate(&ready, graph, 0), "instantiate");
            nvtxRangePushA("replay");
            check(cudaGraphLaunch(ready, stream), "launch");
            nvtxRangePop();
            check(cudaStreamSynchronize(stream), "wait");
            check(cudaGraphExecDestroy(ready), "destroy");
            check(cudaGraphDestroy(graph), "destroy");
          }) == 0);
  const model::Run run = capture.read();
  CHECK(events_named(run, "cudaGraphLaunch").size() == 1);
  CHECK(has_text(only_event(run, "node").args, R"("graph id":)"));
  CHECK(has_text(only_event(run, "node").args, R"("nvtx range":"replay")"));
}

TEST_CASE("a capture range keeps the work that was launched within it") {
  const Capture capture;
  REQUIRE(run_on_gpu(capture, [] {
            setenv(spool::kRangeVariable, "wanted", 1);
            launch_named("early");
            nvtxRangePushA("wanted");
            launch_named("inside");
            nvtxRangePop();
            launch_and_wait("late");
          }) == 0);
  const model::Run run = capture.read();
  CHECK(events_named(run, "inside").size() == 1);
  CHECK(events_named(run, "early").empty());
  CHECK(events_named(run, "late").empty());
}

TEST_CASE("a killed program keeps the GPU work that was flushed meanwhile") {
  const Capture capture;
  CHECK(run_on_gpu(capture, [&] {
          launch_and_wait("survivor");
          const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
          while (events_named(capture.read(), "survivor").empty() &&
                 std::chrono::steady_clock::now() < deadline) {
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
          }
          std::raise(SIGKILL);
        }) == 128 + SIGKILL);
  CHECK(events_named(capture.read(), "survivor").size() == 1);
  CHECK(warning_counts(capture.read()) == "cut_short=1");
}

TEST_CASE("records that CUPTI drops are counted") {
  const Capture capture;
  REQUIRE(run_on_gpu(capture, [] {
            setenv("WEFT_SIMULATED_CUPTI_DROPS", "2", 1);
            for (int i = 0; i < 5; ++i) launch_and_wait("f");
          }) == 0);
  CHECK(events_named(capture.read(), "f").size() == 3);
  CHECK(warning_counts(capture.read()) == "dropped_gpu_records=2");
}

TEST_CASE("where CUPTI cannot be used, the ranges are kept and a warning says why") {
  const Capture capture;
  std::function<void()> spoil;
  std::string expected;
  SUBCASE("another tool has it") {
    expected = "cupti_in_use=1";
    spoil = [] {
      CUpti_SubscriberHandle other = nullptr;
      cuptiSubscribe(&other, nullptr, nullptr);
    };
  }
  SUBCASE("its records are laid out differently") {
    expected = "gpu_not_captured=1";
    spoil = [] { setenv("WEFT_SIMULATED_CUPTI_VERSION", "140000", 1); };
  }
  REQUIRE(run_on_gpu(capture, [&] {
            spoil();
            nvtxMarkA("mark");
            launch_and_wait("unseen");
          }) == 0);
  CHECK(capture.read().event_count() == 1);
  CHECK(warning_counts(capture.read()) == expected);
}

}  // namespace
}  // namespace weft::test
