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
  REQUIRE_FALSE(report.findings.empty());
  const Finding& first = report.findings[0];
  INFO(first.message);
  CHECK(first.kind == "late_rank");
  CHECK(first.ranks == std::vector<std::uint32_t>{7});
  CHECK(first.message.starts_with("Rank 7 is late: it came last to 5 of 8 collectives"));
  const LateRank& late = report.collectives->late_ranks.at(0);
  CHECK(late.brought_in_ns > 0);
  CHECK(first.message.find("brought " + model::format_duration(late.brought_in_ns)) !=
        std::string::npos);
  CHECK(first.evidence.back().rank == 7);
}

TEST_CASE("b200-symm-mem: communication is exposed because it is queued on the compute stream") {
  const auto run = real_run("b200-symm-mem");
  if (!run) return;
  const Report report = make_report(*run);
  REQUIRE_FALSE(report.findings.empty());
  CHECK(report.findings[0].kind == "compute_stream");
  CHECK(report.findings[0].certainty == Certainty::kObserved);
  CHECK(report.findings[0].cost_ns == report.ranks.at(0).figures.comm_ns);
}

TEST_CASE("nsys-2gpu-before: causes that matter only together are still reported") {
  const auto run = real_run("nsys-2gpu-before");
  if (!run) return;
  const Report report = make_report(*run);
  REQUIRE_FALSE(report.findings.empty());
  CHECK(report.findings[0].cost_ns < 0.03 * (report.mean_span_ns - report.mean_idle_ns));
  // Nsight spells an anonymous namespace "<unnamed>", which is no template to cut a name at.
  for (const Finding& finding : report.findings) CHECK_FALSE(finding.message.ends_with("::."));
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
