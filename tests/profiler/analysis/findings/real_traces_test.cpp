#include <doctest/doctest.h>

#include "profiler/analysis/report.h"
#include "profiler/source/source.h"
#include "storage/model/text.h"
#include "tests/support/files.h"

namespace weft::analysis {
namespace {

std::optional<model::Run> real_run(const char* name) {
  const auto path = test::shared_trace(name);
  if (!path) return std::nullopt;
  return source::open(path->string(), test::TempDir() / "weft.db", {});
}

}  // namespace

TEST_CASE("dlrm-8rank: rank 7 is named, with the lateness that it brought into the capture") {
  const auto run = real_run("dlrm-8rank");
  if (!run) return;
  const Report report = make_report(*run);
  const auto found = std::ranges::find(report.findings, kLateRankFinding, &Finding::kind);
  REQUIRE(found != report.findings.end());
  INFO(found->message);
  CHECK(found->ranks == std::vector<std::uint32_t>{7});
  CHECK(found->message.find("came last to 5 of 8 collectives") != std::string::npos);
  const LateRank& late = report.collectives->late_ranks.at(0);
  CHECK(late.brought_in_ns > 0);
  CHECK(found->message.find(model::format_duration(late.brought_in_ns) + " behind") !=
        std::string::npos);
  CHECK(found->evidence.back().rank == 7);
}

TEST_CASE("b200-symm-mem: the GPU is mostly idle, so the host comes first, not the exposed calls") {
  const auto run = real_run("b200-symm-mem");
  if (!run) return;
  const Report report = make_report(*run);
  CHECK(report.findings.at(0).kind == "host_bound");
  CHECK(report.ranks.at(0).exposure.of(Cause::kComputeStream).observed_ns ==
        report.ranks[0].figures.comm_ns);
}

TEST_CASE("on each real GPU trace, at most a tenth of the critical path is unknown") {
  for (const std::string name :
       {"alexnet-cuda-sync", "b200-symm-mem", "ddp-collective-args", "ddp-many-allreduce",
        "diff-control", "diff-test", "dlrm-8rank", "epoch-ns-precision", "legacy-2021", "mi250-toy",
        "nsys-2022-saxpy", "nsys-2gpu-after", "nsys-2gpu-before", "sampled-2of128",
        "vllm-graph-decode"}) {
    const auto run = real_run(name.c_str());
    if (!run) return;
    CAPTURE(name);
    const Report report = make_report(*run);
    CHECK(report.path.length_ns > 0);
    CHECK(10 * report.path.of(TimeKind::kUnknown) <= report.path.length_ns);
    CHECK(report.edges.dropped == 0);
    // Nsight spells an anonymous namespace "<unnamed>", which is no template to cut a name at.
    for (const Finding& finding : report.findings)
      CHECK(finding.message.find("::.") == std::string::npos);
  }
}

TEST_CASE("in real PyTorch jobs, the first finding is the planted fault") {
  struct Planted {
    const char* folder;
    const char* kind;
    std::vector<std::uint32_t> ranks;
    const char* words;
  };
  for (const Planted& job : std::vector<Planted>{
           {"loader-on-rank-1", "data_loading", {1}, "num_workers"},
           {"loader-two-cycles", "data_loading", {1}, "num_workers"},
           {"loader-on-all", "data_loading", {0, 1}, "num_workers"},
           {"uneven-batches", "late_rank", {1}, "batch"},
           {"gc-on-rank-1", "late_rank", {1}, "garbage collection"},
           {"checkpoint-on-rank-0", "late_rank", {0}, "save_checkpoint"},
           {"small-buckets", "small_collectives", {0, 1}, "Raise DDP's bucket_cap_mb"},
           {"uneven-stages", "slow_stage", {1}, "Move layers"}}) {
    const auto run = real_run((std::string("planted/") + job.folder).c_str());
    if (!run) return;
    const Finding first = make_report(*run).findings.at(0);
    INFO(job.folder, first.message);
    CHECK(first.kind == job.kind);
    CHECK(first.ranks == job.ranks);
    CHECK((first.message + first.advice).find(job.words) != std::string::npos);
  }
}

TEST_CASE("on real traces, causes add up to the exposed time and a step's parts to its span") {
  for (const std::string name : {"gloo4/kineto", "ddp-collective-args", "sampled-2of128"}) {
    const auto run = real_run(name.c_str());
    if (!run) return;
    CAPTURE(name);
    const Report report = make_report(*run);
    CHECK(report.steps.empty() == name.starts_with("gloo4"));  // That job marks none.
    for (const RankReport& rank : report.ranks) {
      std::int64_t explained_ns = 0;
      for (const CauseTotal& total : rank.exposure.totals) explained_ns += total.ns;
      CHECK(explained_ns == rank.figures.exposed_comm_ns());
      for (const StepBreakdown& step : rank.steps) CHECK(step.time.idle_ns >= 0);
    }
  }
}

}  // namespace weft::analysis
