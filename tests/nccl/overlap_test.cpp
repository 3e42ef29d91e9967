// The stand-in's GEMMs fill every SM. Here each also lasts until the transfer that it should hide
// has ended, so a transfer that needs an SM, or that is queued too late, is caught without timing.

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "kernels/cuda/gemm.h"
#include "tests/nccl/gpu_ranks.h"
#include "tests/support/gpu/simulator.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

class OverlapJudge final : public sim::Observer {
 public:
  /// A gather's n-th GEMM hides the n-th transfer, and a scatter's the one before.
  void begin(bool gathers, int transfers) {
    const std::lock_guard lock(mutex_);
    gathers_ = gathers;
    transfers_ = transfers;
    queued_ = started_ = transferred_ = exposed_ = 0;
  }

  int exposed() const { return exposed_; }
  int transferred() const { return transferred_; }

  /// On a GPU, the GEMM that is ready first starts first; the stand-in's threads need to be told.
  /// But a scatter's first two may be ready together, and then the worse order is taken.
  void multiply(const GemmProblem& problem, void* stream) {
    const int index = queued_++;
    sim::enqueue(static_cast<cudaStream_t>(stream), {}, [this, index] {
      if (!gathers_ && index == 0) std::this_thread::sleep_for(20ms);
      std::unique_lock lock(mutex_);
      if (gathers_ || index > 1) changed_.wait(lock, [&] { return started_ >= index; });
    });
    gemm_.run(problem, nullptr, stream);
  }

  void on_start(const sim::Activity& activity) override {
    if (activity.name.find("gemm") == std::string::npos) return;
    std::unique_lock lock(mutex_);
    const int hidden = std::min(transfers_, started_ + (gathers_ ? 1 : 0));
    ++started_;
    changed_.notify_all();
    if (!changed_.wait_for(lock, 20s, [&] { return transferred_ >= hidden || exposed_ > 0; })) {
      ++exposed_;
    }
  }

  void on_activity(const sim::Activity& activity) override {
    if (activity.from_device == activity.to_device && !activity.name.starts_with("nccl")) return;
    const std::lock_guard lock(mutex_);
    ++transferred_;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  kernels::cuda::Gemm gemm_;
  bool gathers_ = true;
  int transfers_ = 0;
  int queued_ = 0;
  int started_ = 0;
  int transferred_ = 0;
  int exposed_ = 0;
};

void require_overlap(Communicator& comm, OverlapJudge& judge, bool gathers, int chunks) {
  conformance::Rig rig(comm, 1, conformance::gpu_access(comm));
  const std::int64_t rows = std::int64_t{4} * rig.ranks;
  const auto part = rig.upload(conformance::Values(16, 1), DType::kFloat32);
  const auto b = rig.upload(conformance::Values(16, 1), DType::kFloat32);
  const auto whole = rig.upload(conformance::Values(rows * 4, 1), DType::kFloat32);
  const FusedOptions fusion{
      FusedPath::kFused, chunks,
      [&judge](const GemmProblem& problem, void* stream) { judge.multiply(problem, stream); }};
  const auto run = [&](const FusedOptions& options) {
    if (gathers) {
      all_gather_matmul(comm, {part.buffer, {4, 4}}, ConstTensor{b.buffer, {4, 4}},
                        {whole.buffer, {rows, 4}}, {.fusion = options});
    } else {
      matmul_reduce_scatter(comm, {whole.buffer, {rows, 4}}, {b.buffer, {4, 4}},
                            {part.buffer, {4, 4}}, {.fusion = options});
    }
  };
  run({FusedPath::kFused, chunks});  // The first call allocates, which makes the ranks meet.
  const int transfers = (rig.ranks - 1) * chunks;
  judge.begin(gathers, transfers);
  sim::set_observer(&judge);
  // A peer that is late, so that a rank's first GEMM could start before it has heard from it.
  if (rig.rank == 1) std::this_thread::sleep_for(20ms);
  run(fusion);
  sim::set_observer(nullptr);
  const std::string what = fmt::format("{} in {} chunks", gathers ? "gather" : "scatter", chunks);
  rig.require(judge.transferred() == transfers, what + ": another number of transfers");
  rig.require(judge.exposed() == 0, what + ": a transfer waited for the GEMM that should hide it");
}

TEST_CASE("the fused ops keep their overlap behind a GEMM that fills every SM") {
  for (const char* backend : {"cuda", "nccl"}) {
    for (const bool gathers : {true, false}) {
      for (const int ranks : {2, 4}) {
        INFO(std::string(backend), " at ", ranks, " ranks");
        const auto body = [gathers](Communicator& comm) {
          static auto& judge = *new OverlapJudge;
          for (const int chunks : {1, 3}) require_overlap(comm, judge, gathers, chunks);
        };
        CHECK(failures(run_ranks(RankKind::kProcess, ranks, body, [backend](Options& options) {
                options.backend = backend;
              })) == "");
      }
    }
  }
}

/// Counts the GEMMs that start while an earlier one's product waits for its scales.
struct ScaleJudge final : sim::Observer {
  void on_start(const sim::Activity& activity) override {
    if (activity.name.find("gemm") == std::string::npos) return;
    if (multiplied++ != scaled) ++early;
    std::this_thread::sleep_for(20ms);  // The other stream's GEMM gets ready.
  }

  void on_activity(const sim::Activity& activity) override {
    if (activity.name.find("apply_scales") != std::string::npos) ++scaled;
  }

  std::atomic<int> multiplied = 0;
  std::atomic<int> scaled = 0;
  std::atomic<int> early = 0;
};

TEST_CASE("a kernel that applies row scales, and the transfer after it, wait for no later GEMM") {
  const auto body = [](Communicator& comm) {
    setenv("WEFT_SIMULATED_ROW_SCALES", "0", 1);
    conformance::Rig rig(comm, 1, conformance::gpu_access(comm));
    const auto values = rig.upload(conformance::Values(256, 1), DType::kFloat8E4M3);
    const auto scales = rig.upload(conformance::Values(16, 1), DType::kFloat32);
    const auto out = rig.upload(conformance::Values(128, 0), DType::kFloat32);
    const ScaledTensor matrix{{values.buffer, {16, 16}}, scales.buffer, Scaling::kRow};
    static auto& judge = *new ScaleJudge;
    sim::set_observer(&judge);
    scaled_matmul_reduce_scatter(comm, matrix, matrix, {out.buffer, {8, 16}},
                                 {.fusion = {FusedPath::kFused, 4}});
    sim::set_observer(nullptr);
    require(judge.scaled == 5, "another number of products");
    require(judge.early == 0, "a GEMM took the SMs first");
  };
  CHECK(failures(run_ranks(RankKind::kProcess, 2, body,
                           [](Options& options) { options.backend = "cuda"; })) == "");
}

}  // namespace
}  // namespace weft::test
