#include <cuda_runtime_api.h>
#include <cupti.h>
#include <dlfcn.h>
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "kernels/cuda/check.h"
#include "profiler/analysis/analysis.h"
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

TEST_CASE("waits say what they wait for, as in PyTorch's traces") {
  const Capture capture;
  REQUIRE(run_on_gpu(capture, [] {
            std::array<cudaStream_t, 3> streams{};
            for (cudaStream_t& stream : streams) check(cudaStreamCreate(&stream), "make a stream");
            cudaEvent_t event = nullptr;
            check(cudaEventCreate(&event), "make an event");
            check(cudaEventRecord(event, streams[2]), "record");
            launch_named("first", streams[0]);
            check(cudaEventRecord(event, streams[0]), "record");
            check(cudaStreamWaitEvent(streams[1], event, 0), "wait");
            launch_named("second", streams[1]);
            check(cudaEventRecord(event, streams[1]), "record");
            check(cudaEventSynchronize(event), "wait");
            check(cudaStreamSynchronize(streams[0]), "wait");
            check(cudaDeviceSynchronize(), "wait");
            check(cudaEventQuery(event), "ask");
            check(cudaStreamQuery(streams[0]), "ask");
          }) == 0);
  const model::Run run = capture.read();
  const std::string first = only_event(run, "first").track.thread_id;
  const std::string second = only_event(run, "second").track.thread_id;
  const CapturedEvent wait = only_event(run, "Stream Wait Event");
  CHECK(wait.label.category == "cuda_sync");
  CHECK(wait.track.thread_id == second);
  const std::string record = events_named(run, "cudaEventRecord").at(1).args;
  CHECK(has_text(wait.args,
                 fmt::format(R"("wait_on_stream":{},"wait_on_cuda_event_record_corr_id":{},)",
                             first, std::stoi(record.substr(record.find(':') + 1)))));
  CHECK(has_text(only_event(run, "Event Sync").args, R"("wait_on_stream":)" + second + ","));
  CHECK(only_event(run, "Stream Sync").track.thread_id == first);
  CHECK(only_event(run, "Context Sync").track.thread_id == "-1");
}

TEST_CASE("polling costs no records") {
  CHECK(run_on_gpu(Capture(), [] {
          static std::atomic<bool> is_released = false;
          check(sim::enqueue(nullptr, {}, [] { is_released.wait(false); }), "launch");
          const std::size_t before = sim::traced_records();
          for (int i = 0; i < 100; ++i) cudaStreamQuery(nullptr);
          std::_Exit(before > 0 && sim::traced_records() == before ? 0 : 1);
        }) == 0);
}

/// Launches until a launch is no longer traced, or else ends the process with code 1.
void wait_until_untraced() {
  for (int i = 0; i < 1000; ++i) {
    const std::size_t before = sim::traced_records();
    launch_and_wait("unwanted");
    if (sim::traced_records() == before) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  std::_Exit(1);
}

TEST_CASE("CUPTI is off outside the capture range, and on again at once within it") {
  const Capture capture;
  REQUIRE(run_on_gpu(capture, [] {
            setenv(spool::kRangeVariable, "wanted", 1);
            for (int visit = 0; visit < 2; ++visit) {
              wait_until_untraced();
              nvtxRangePushA("wanted");
              launch_named("inside");
              nvtxRangePop();
            }
            check(cudaDeviceSynchronize(), "wait");
          }) == 0);
  CHECK(events_named(capture.read(), "inside").size() == 2);
  CHECK(events_named(capture.read(), "unwanted").empty());
}

TEST_CASE("CUPTI is off during a delay and after the duration") {
  const Capture capture;
  REQUIRE(run_on_gpu(capture, [] {
            using namespace std::chrono_literals;
            const auto start = std::chrono::system_clock::now() + 2s;
            setenv(spool::kStartVariable, std::to_string(start.time_since_epoch() / 1ns).c_str(),
                   1);
            setenv(spool::kDurationVariable, "1000000000", 1);
            wait_until_untraced();
            std::this_thread::sleep_until(start + 1ms);
            launch_and_wait("inside");
            wait_until_untraced();
          }) == 0);
  CHECK(events_named(capture.read(), "inside").size() == 1);
}

TEST_CASE("the CUPTI that the program has loaded is the one that is used") {
  const Capture capture;
  REQUIRE(run_on_gpu(capture, [] {
            setenv("WEFT_SIMULATED_CUPTI_VERSION", "140000", 1);  // Spoils the one on the path.
            if (dlopen(WHEEL_CUPTI, RTLD_NOW) != nullptr) launch_and_wait("seen");
          }) == 0);
  CHECK(events_named(capture.read(), "seen").size() == 1);
  CHECK(warning_counts(capture.read()) == "");
}

void call_nccl(const char* name, int schema, std::uint64_t communicator, std::uint64_t bytes) {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  const std::array<std::uint64_t, 3> fields = {communicator, bytes, 0};
  const nvtxPayloadData_t data = {(std::uint64_t{1} << 24) + schema, sizeof(fields), &fields};
  nvtxEventAttributes_t attributes{.messageType = NVTX_MESSAGE_TYPE_ASCII};
  attributes.message.ascii = name;
  if (schema > 0) {
    attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    attributes.payload.ullValue = reinterpret_cast<std::uintptr_t>(&data);
  }
  nvtxDomainRangePushEx(domain, &attributes);
  nvtxDomainRangePop(domain);
}

TEST_CASE("a kernel that NCCL launches from a new thread belongs to the call that asked for it") {
  const Capture capture;
  REQUIRE(run_on_gpu(capture, [] {
            const auto launch = [](const char* name) { std::thread(launch_and_wait, name).join(); };
            call_nccl("ncclAllReduce", 5, 1, 0);  // Launches nothing.
            call_nccl("ncclAllReduce", 5, 1, 100);
            call_nccl("ncclAllReduce", 5, 2, 200);
            launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL");
            call_nccl("ncclGroupStart", 0, 0, 0);
            call_nccl("ncclSend", 9, 1, 300);
            call_nccl("ncclGroupEnd", 0, 0, 0);
            launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL");
            launch("ncclDevKernel_SendRecv");
          }) == 0);
  const model::Run run = capture.read();
  CHECK(has_text(only_event(run, "ncclDevKernel_SendRecv").args, R"("nvtx range":"ncclGroupEnd")"));
  CHECK(std::ranges::count(run.ranks[0].tracks, run.ranks[0].tracks[0].process_id,
                           &model::Track::process_id) == 2);
  const analysis::Collectives found = *analysis::Analysis(run).collectives();
  std::string calls;
  for (const analysis::Call& call : found.ranks.at(0).calls) {
    calls += fmt::format("{} {}, ", op_name(call.op), call.bytes.value_or(-1));
  }
  CHECK(calls == "all_reduce 100, all_reduce 200, send 300, ");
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
