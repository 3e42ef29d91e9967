#include <doctest/doctest.h>
#include <fmt/format.h>

#include "profiler/analysis/hang/recorded/recorded.h"
#include "storage/model/process_ends.h"

namespace weft::hang {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;

struct GpuRank {
  int calls = 0;
  int kernels = 0;  ///< Of the first calls. CUPTI kept the rest back.
};

/// Each rank queues a group of two all-reduces every millisecond from 1 s on, until it is killed.
model::Run nccl_run(const std::vector<GpuRank>& ranks, std::int64_t killed_ns,
                    bool is_numbered = true) {
  model::Run run = {.name = "job", .kind = "record"};
  for (int number = 0; number < std::ssize(ranks); ++number) {
    if (is_numbered || run.ranks.empty()) run.ranks.emplace_back();
    model::Rank& rank = run.ranks.back();
    if (is_numbered) rank.number = number;
    const auto host = static_cast<model::TrackId>(rank.tracks.size());
    rank.tracks.push_back({std::to_string(100 + number), "1"});
    rank.tracks.push_back({fmt::format("{}/0", 100 + number), "7"});
    model::add_process_end(rank, 100 + number, {killed_ns, true});
    const auto add_range = [&](const char* name, std::int64_t start_ns, const std::string& args) {
      rank.events.append({run.labels.intern(name, "user_annotation"), host, start_ns, 50}, args);
    };
    add_range(
        "ncclCommInitRank", kSecondNs - 100,
        fmt::format(R"({{"communicator":"0x1","ranks":{},"rank":{}}})", ranks.size(), number));
    for (int call = 0; call < ranks[number].calls; ++call) {
      const std::int64_t ns = kSecondNs + std::int64_t{call} * 1'000'000;
      add_range("ncclGroupStart", ns, "");
      for (const int offset_ns : {100, 200})
        add_range("ncclAllReduce", ns + offset_ns,
                  R"({"communicator":"0x1","op":"all_reduce","bytes":8})");
      add_range("ncclGroupEnd", ns + 300, "");
      if (call >= ranks[number].kernels) continue;
      rank.events.append(
          {run.labels.intern("cuLaunchKernelEx", "cuda_driver"), host, ns + 310, 10, call});
      rank.events.append({run.labels.intern("ncclDevKernel_AllReduce_Sum_f32", "kernel"), host + 1,
                          ns + 400, 900, call});
    }
  }
  for (model::Rank& rank : run.ranks) rank.events.args.seal();
  return run;
}

}  // namespace

TEST_CASE("kernels that CUPTI held back do not hide the rank that stopped queueing") {
  for (const bool is_numbered : {true, false}) {
    const Diagnosis found =
        diagnose_recorded(nccl_run({{9, 2}, {5, 5}, {9, 3}}, 30 * kSecondNs, is_numbered));
    REQUIRE(found.faults.size() == 1);
    CHECK(found.faults[0].culprits == std::vector{1});
    CHECK(found.faults[0].cause == Cause::kNeverArrived);
    CHECK(found.faults[0].call.label() == "all_reduce #11");
  }
}

TEST_CASE("the same calls blame nobody in a job that was killed as it queued them") {
  CHECK(diagnose_recorded(nccl_run({{9, 2}, {5, 5}, {9, 3}}, kSecondNs + 9'000'000)).is_healthy());
}

TEST_CASE("a job whose last kernels never ended is stuck, and one whose kernels did is not") {
  const Diagnosis stuck = diagnose_recorded(nccl_run({{9, 2}, {9, 4}, {9, 3}}, 30 * kSecondNs));
  REQUIRE(stuck.faults.size() == 1);
  CHECK(stuck.faults[0].cause == Cause::kAllArrived);
  CHECK(stuck.faults[0].culprits.empty());
  CHECK(diagnose_recorded(nccl_run({{9, 9}, {9, 9}, {9, 9}}, 30 * kSecondNs)).is_healthy());
}

}  // namespace weft::hang
