#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "profiler/analysis/analysis.h"
#include "profiler/analysis/ranks/rank_view.h"
#include "profiler/source/source.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

/// Requires success, and returns what it printed.
std::string output_of(const TempDir& folder, const std::string& line) {
  const CommandResult result = run_shell(folder.path(), line);
  INFO(line, "\n", result.out, result.err);
  REQUIRE(result.exit_code == 0);
  return result.out;
}

bool says(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_CASE("a fused op on cuda is captured, stored and shown as simulated GPU work") {
  const TempDir folder;
  CHECK(says(output_of(folder,
                       "weft-simulated bench all_gather_matmul --backend cuda --ranks 3 --shape "
                       "96,32,32 -n 1 --trace fused --name whole"),
             "# Simulated GPU"));
  const model::Run run = source::open("whole", folder / "weft.db", {});
  CHECK(run.warnings.empty());
  REQUIRE(run.ranks.size() == 3);
  const analysis::Analysis analysed(run);
  const analysis::RankViews& ranks = analysed.ranks().views();
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    CHECK(ranks[rank].basis == analysis::Basis::kDevice);
    const model::Events& events = run.ranks[rank].events;
    std::set<std::int64_t> launches;
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (run.labels[events.label[i]].category == "cuda_runtime") launches.insert(events.link[i]);
    }
    std::set<std::string> streams;
    int gemms = 0;
    int peer_copies = 0;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const std::string name(run.labels[events.label[i]].name);
      const bool is_gemm = says(name, "cublasLt_gemm");
      if (!is_gemm && !name.starts_with("Memcpy PtoP")) continue;
      ++(is_gemm ? gemms : peer_copies);
      CHECK(ranks[rank].work[i] ==
            (is_gemm ? analysis::Work::kCompute : analysis::Work::kCommunication));
      CHECK(launches.contains(events.link[i]));
      streams.insert(run.ranks[rank].tracks[events.track[i]].thread_name);
    }
    // Seven traced calls, and nothing from the passes that check and time.
    CHECK(peer_copies == 7 * 2);
    CHECK(gemms == 7 * 3);
    CHECK(streams.size() == 2);
  }
  CHECK(says(output_of(folder, "weft-simulated report whole --json"), R"("simulated":true)"));
  CHECK(says(output_of(folder, "weft-simulated report whole"), "Simulated GPU"));
  CHECK(says(output_of(folder, "weft-simulated list"), "simulated GPU"));
  CHECK(says(output_of(folder, "weft-simulated export whole -o a.svg && cat a.svg"),
             "simulated GPU"));
}

TEST_CASE("weft's own collective kernels count as communication") {
  const TempDir folder;
  output_of(folder, "weft-simulated bench all_reduce --backend cuda -b 4K -e 4K -n 1");
  const model::Run run = source::open("all_reduce", folder / "weft.db", {});
  const std::vector<analysis::Work> work = analysis::Analysis(run).ranks().load(0)->work;
  CHECK(std::count(work.begin(), work.end(), analysis::Work::kCommunication) >= 3);
  CHECK(std::count(work.begin(), work.end(), analysis::Work::kCompute) == 0);
}

TEST_CASE("every op is benchmarked on GPU buffers") {
  const TempDir folder;
  for (const std::string backend : {"cuda", "nccl"}) {
    for (const std::string op :
         {"all_reduce -e 64", "all_reduce_coalesced -e 64", "all_gather -e 64",
          "reduce_scatter -e 64", "all_to_all -e 64", "all_to_all_single -e 64", "broadcast -e 64",
          "reduce -e 64", "sendrecv -e 64", "barrier", "all_gather_matmul --shape 16,8,8",
          "matmul_reduce_scatter --shape 16,8,8", "pass_q_decode --context 8 --head-dim 8"}) {
      const std::string sizes = op.ends_with("-e 64") ? " -b 64" : "";
      const std::string json =
          output_of(folder, "weft-simulated bench " + op + sizes +
                                " -n 1 -w 0 --no-trace --json --backend " + backend);
      CHECK(says(json, R"("backend":")" + backend));
      CHECK(says(json, R"("wrong":0)"));
    }
  }
}

TEST_CASE("auto says what it picked, and ranks that share a GPU disown their timings") {
  const TempDir folder;
  const std::string bench = " weft-simulated bench all_reduce -b 64 -e 64 -n 1 --backend ";
  CHECK(says(output_of(folder, "WEFT_SIMULATED_GPUS=2" + bench + "auto"), "# auto picked cuda: "));
  CHECK(says(output_of(folder, "WEFT_SIMULATED_GPUS=0" + bench + "auto"), "# auto picked shm: "));
  const std::string shared = "timings mean nothing";
  CHECK(says(output_of(folder, "WEFT_SIMULATED_GPUS=1" + bench + "cuda --json"), shared));
  CHECK_FALSE(says(output_of(folder, "WEFT_SIMULATED_GPUS=2" + bench + "cuda --json"), shared));
}

TEST_CASE("with no GPU, --backend cuda gives one line and exit code 3") {
  const TempDir folder;
  const CommandResult result =
      run_shell(folder.path(), "CUDA_VISIBLE_DEVICES= weft bench all_reduce --backend cuda");
  CHECK(result.exit_code == 3);
  CHECK(result.out == "");
  CHECK(result.err.starts_with("weft: --backend cuda needs a GPU: "));
  CHECK(std::count(result.err.begin(), result.err.end(), '\n') == 1);
}

TEST_CASE("doctor counts the GPUs, and gives the cure for what is missing") {
  const TempDir folder;
  const std::string found = output_of(folder, "WEFT_SIMULATED_GPUS=3 weft-simulated doctor --json");
  CHECK(says(found, R"("gpu_count":3,"simulated":true)"));
  CHECK(says(found, R"("name":"peer access","ok":true)"));
  CHECK(says(found, R"("name":"CUPTI","ok":true)"));
  CHECK(says(output_of(folder, "WEFT_SIMULATED_CUPTI_VERSION=17 weft-simulated doctor"),
             "missing  CUPTI is of version 17"));
  CHECK(says(output_of(folder, "CUDA_VISIBLE_DEVICES= weft doctor --json"),
             R"("name":"GPUs","ok":false)"));
}

}  // namespace
}  // namespace weft::test
