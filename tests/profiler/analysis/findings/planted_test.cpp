#include <doctest/doctest.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "profiler/analysis/report.h"
#include "profiler/source/source.h"
#include "tests/support/command.h"
#include "tests/support/files.h"
#include "weft/annotations.h"
#include "weft/collectives.h"

// Real jobs with a known fault, captured by `weft record`. Their compute sleeps and their link is
// paced, so they need little CPU, and the faults are far larger than a busy machine's jitter.
namespace weft::analysis {
namespace {

using namespace std::chrono_literals;

constexpr int kPlantedRanks = 3;
constexpr int kPlantedSteps = 3;
constexpr std::size_t kGradientCount = 1 << 16;

void spend(const char* name, nvtx::Category category, std::chrono::milliseconds time) {
  const Annotation range(name, category);
  std::this_thread::sleep_for(time);
}

void compute_for(std::chrono::milliseconds time) { spend("layer", nvtx::Category::kCompute, time); }

void planted_step(std::string_view fault, Communicator& comm, Stream& side,
                  std::vector<float>& gradients) {
  const std::span all(gradients);
  if (fault == "one_stream") {
    compute_for(20ms);
    for (int bucket = 0; bucket < 4; ++bucket) all_reduce(comm, all, all);
  } else if (fault == "tiny_all_reduces") {
    compute_for(5ms);
    for (std::size_t i = 0; i < 400; ++i) all_reduce(comm, all.subspan(i, 64), all.subspan(i, 64));
  } else {
    if (fault == "sleeping_rank" && comm.rank() == 1) {
      spend("load_batch", nvtx::Category::kCall, 450ms);
    }
    all_reduce(comm, all, all, {}, &side);
    compute_for(fault == "none" ? 250ms : 100ms);
    side.synchronize();
  }
}

// Not a test: the cases below record it, once for each rank.
TEST_CASE("planted job" * doctest::skip()) {
  const char* fault = std::getenv("FAULT");
  REQUIRE(fault != nullptr);
  set_annotations_enabled(false);
  const bool is_tiny = fault == std::string_view("tiny_all_reduces");
  Communicator comm({.paced_link_bytes_per_s = is_tiny ? 2e6 : 10e6});
  Stream side("side");
  std::vector<float> gradients(kGradientCount);
  barrier(comm);
  set_annotations_enabled(true);
  for (int step = 0; step < kPlantedSteps; ++step) {
    const Annotation range("ProfilerStep");
    planted_step(fault, comm, side, gradients);
  }
}

Report report_with(const char* fault) {
  const test::TempDir folder;
  folder.write("job.sh", fmt::format(R"(
export FAULT={0} WEFT_WORLD_SIZE={1} WEFT_JOB=planted-{0}-{2}
for rank in $(seq 0 $(({1} - 1))); do WEFT_RANK=$rank '{3}' -tc='planted job' -ns & done
wait)",
                                     fault, kPlantedRanks, getpid(),
                                     std::filesystem::read_symlink("/proc/self/exe").string()));
  const auto result = test::run_shell(folder.path(), "weft record --name job -- sh job.sh");
  REQUIRE_MESSAGE(result.exit_code == 0, result.err);
  Report report = make_report(source::open("job", folder / "weft.db", {}));
  REQUIRE_MESSAGE(report.ranks.size() == kPlantedRanks, result.out);
  REQUIRE(report.steps.size() == kPlantedSteps);
  return report;
}

}  // namespace

TEST_CASE("a sleeping rank is the first finding, with what it was doing") {
  const Report report = report_with("sleeping_rank");
  REQUIRE_FALSE(report.findings.empty());
  const Finding& first = report.findings[0];
  INFO(first.message);
  CHECK(first.kind == "late_rank");
  CHECK(first.ranks == std::vector<std::uint32_t>{1});
  CHECK(first.message.find("load_batch") != std::string::npos);
}

TEST_CASE("communicating on the stream that computes is the first finding") {
  const Report report = report_with("one_stream");
  REQUIRE_FALSE(report.findings.empty());
  INFO(report.findings[0].message);
  CHECK(report.findings[0].kind == "compute_stream");
  CHECK(report.findings[0].certainty == Certainty::kObserved);
}

TEST_CASE("many tiny all-reduces are the first finding") {
  const Report report = report_with("tiny_all_reduces");
  REQUIRE_FALSE(report.findings.empty());
  INFO(report.findings[0].message);
  CHECK(report.findings[0].kind == "small_collectives");
}

TEST_CASE("a job that hides its communication raises no alarm") {
  const Report report = report_with("none");
  CHECK(report.collectives->matched.size() == kPlantedSteps);
  for (const Finding& finding : report.findings) FAIL_CHECK(finding.message);
}

}  // namespace weft::analysis
