// The keys that scripts rely on. Lines may be added here, and none may be changed or removed.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/profiler/cli/json_keys.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

KeyList warning_keys(const std::string& within) {
  return {{within, "text", "code message"}, {within, "integer", "count"}};
}

KeyList caveat_keys(const std::string& within) {
  return KeyList{{within, "flag", "paced simulated"}, {within, "text", "paced_link"}} +
         warning_keys(within + ".warnings[]");
}

KeyList run_keys(const std::string& within) {
  return caveat_keys(within) + KeyList{{within, "integer", "id rank_count event_count"},
                                       {within, "text", "name kind created_utc note same_as"}};
}

KeyList change_keys(const std::string& within) {
  return {{within, "integer", "before_ns after_ns"}, {within, "number", "change_pct"}};
}

KeyList path_keys(const std::string& within) {
  KeyList keys = {{within, "integer", "length_ns step_count"},
                  {within + ".steps[]", "text", "kind"},
                  {within + ".steps[]", "integer", "step time_ns"},
                  {within + ".ranks[]", "integer", "rank"},
                  {within + ".names[]", "text", "name"},
                  {within + ".names[]", "integer", "ranks[] start_ns end_ns"}};
  for (const char* list : {".parts[]", ".ranks[]", ".names[]"}) {
    keys = keys + KeyList{{within + list, "text", "kind"},
                          {within + list, "integer", "time_ns mean_ns"},
                          {within + list, "number", "share_pct"}};
  }
  return keys;
}

const KeyList kGroupKeys = {{".groups[]", "text", "name"},
                            {".groups[]", "integer", "size ranks[]"},
                            {".groups[]", "flag", "inferred"}};

const KeyList kReportKeys = {
    {"", "text", "name kind selected_steps"},
    {"", "integer", "origin_ns"},
    {"", "number", "wait_pct"},
    {".window", "integer", "start_ns end_ns"},
    {".findings[]", "text", "kind message advice certainty"},
    {".findings[]", "integer", "cost_ns start_ns end_ns ranks[]"},
    {".findings[]", "integer", "gain_ns"},
    {".findings[]", "number", "gain_pct"},
    {".findings[]", "flag", "repeat"},
    {".critical_path", "integer", "edges inferred_edges dropped_edges"},
    {".findings[].evidence[]", "text", "name"},
    {".findings[].evidence[]", "integer", "rank event_id start_ns duration_ns"},
    {".ranks[]", "text", "basis"},
    {".ranks[]", "number", "overlap_pct"},
    {".ranks[]", "integer", "rank device_events compute_ns comm_ns clock_offset_ns clock_error_ns"},
    {".ranks[]", "integer",
     "span_ns compute_only_ns overlapped_ns exposed_comm_ns copy_ns idle_ns"},
    {".ranks[].causes[]", "text", "cause"},
    {".ranks[].causes[]", "integer", "exposed_ns observed_ns"},
    {".ranks[].steps[]", "integer", "step host_start_ns host_duration_ns span_ns compute_only_ns"},
    {".ranks[].steps[]", "integer", "overlapped_ns exposed_comm_ns copy_ns idle_ns"},
    {".late_ranks[]", "integer", "rank collective_count late_ns brought_in_ns wait_ns"},
    {".late_ranks[].instead[]", "text", "name"},
    {".late_ranks[].instead[]", "integer", "total_ns"},
    {".collective_totals[]", "text", "op group issuer"},
    {".collective_totals[]", "integer", "bytes calls total_ns exposed_ns wait_ns"},
    {".collective_totals[]", "number", "algbw_gbps busbw_gbps"},
    {".collectives[]?", "text", "op dtype group issuer"},
    {".collectives[]?", "flag", "complete"},
    {".collectives[]?", "integer", "bytes last_rank late_ns brought_in_ns transfer_ns"},
    {".collectives[]?", "number", "algbw_gbps busbw_gbps"},
    {".collectives[].per_rank[]", "integer", "rank start_ns duration_ns wait_ns exposed_ns"},
    {".overlap_cost", "text", "too_little_evidence"},
    {".overlap_cost", "flag", "sampled"},
    {".overlap_cost", "integer", "overlapped_calls compared_calls cost_ns"},
    {".overlap_cost", "number", "coverage_pct slowdown slowdown_low slowdown_high"},
    {".predictions[]", "text", "kind what advice caveat"},
    {".predictions[]", "flag", "bound"},
    {".predictions[]", "integer", "step_count before_ns predicted_ns low_ns high_ns"},
    {".kernels[]", "text", "name work"},
    {".kernels[]", "integer", "calls total_ns exposed_ns"}};

const KeyList kWhatIfKeys = {
    {"", "text", "name kind selected_steps caveat output saved_name"},
    {"", "integer", "origin_ns step_count before_ns predicted_ns saved_id"},
    {"", "number", "change_pct"},
    {".window", "integer", "start_ns end_ns"},
    {".changes", "text", "like_peers"},
    {".changes", "flag", "no_host_syncs fuse"},
    {".changes", "number", "bucket_mb bandwidth"},
    {".changes.scales[]", "text", "what ranks"},
    {".changes.scales[]", "number", "factor"}};

const KeyList kDiffKeys = {
    {"", "text", "verdict metric"},
    {"", "flag", "per_step failed"},
    {"", "integer", "noise_ns"},
    {"", "number", "fail_above_pct"},
    {".before", "text", "name"},
    {".before", "integer", "rank_count step_count"},
    {".after", "text", "name"},
    {".after", "integer", "rank_count step_count"},
    {".figures[]", "text", "metric verdict"},
    {".figures[]", "integer", "noise_ns"},
    {".collectives[]", "text", "op"},
    {".collectives[]", "integer", "bytes before_exposed_ns after_exposed_ns"},
    {".collectives[]", "number", "before_calls after_calls"},
    {".kernels[]", "text", "name"},
    {".kernels[]", "number", "before_calls after_calls"},
    {".points[]", "text", "op variant"},
    {".points[]", "integer", "bytes"}};

const KeyList kResultKeys = {
    {".results[]", "text", "op backend backend_reason dtype redop paced_link"},
    {".results[]", "flag", "symmetric"},
    {".results[]", "integer", "ranks bytes count wrong"},
    {".results[]", "number", "time_us algbw_gbps busbw_gbps"}};

const KeyList kFusedKeys = {
    {".results[]", "text", "path path_reason"},
    {".results[]", "integer", "m n k chunks"},
    {".results[]", "number", "gemm_us unfused_us fused_us overlap_efficiency"}};

const KeyList kBenchKeys = {
    {"", "integer", "id"},
    {"", "text", "name"},
    {".results[]", "text", "algorithm?"},
    {".results[]", "integer",
     "root? buffers? splits[]? tokens? heads? kv_heads? head_dim? context?"},
    {".results[].in_place?", "integer", "wrong"},
    {".results[].in_place?", "number", "time_us algbw_gbps busbw_gbps"}};

const KeyList kPlanKeys = {
    {"", "text", "name"},
    {"", "flag", "dry_run"},
    {"", "integer", "wrong"},
    {".ranks[]", "integer", "rank"},
    {".ranks[].calls[]", "text", "op dtype redop? recorded_op? recorded_dtype?"},
    {".ranks[].calls[]", "flag", "async joins_next?"},
    {".ranks[].calls[]", "integer", "in_elems out_elems in_split_elems[] out_split_elems[]"},
    {".ranks[].calls[]", "integer", "group_index step peer? root? wait_before?"},
    {".ranks[].calls[]", "number", "time_us recorded_us gap_us"}};

const KeyList kReplayKeys = {
    {"", "text", "backend"},
    {"", "flag", "gaps"},
    {"", "integer", "id iterations"},
    {"", "number", "pass_us"},
    {".ranks[]", "integer", "wrong"},
    {".results[]", "text", "op dtype recorded_op?"},
    {".results[]", "integer", "bytes ranks calls"},
    {".results[]", "number", "total_us p50_us p90_us p99_us algbw_gbps busbw_gbps"},
    {".results[]", "number", "recorded_p50_us recorded_p90_us recorded_p99_us"}};

/// In each step a GEMM runs alone and a slower twin beside an all-reduce, for which rank 1 is late.
std::string late_rank_trace(int rank, int slowness, const char* dtype) {
  std::vector<std::string> events;
  const auto add = [&](std::string_view category, std::string_view name, int thread, int at_us,
                       int length_us, std::string_view args) {
    events.push_back(fmt::format(
        R"({{"ph":"X","cat":"{}","name":"{}","pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})",
        category, name, thread == 9 ? 9 : 0, thread, at_us * slowness, length_us * slowness, args));
  };
  const auto launch = [&](int at_us, std::string_view name, int stream, int start_us, int end_us,
                          const std::string& args) {
    const std::string link = fmt::format(R"("correlation":{})", at_us);
    add("cpu_op", "layer", 9, at_us, 3, args);
    add("cuda_runtime", "cudaLaunchKernel", 9, at_us + 1, 1, link);
    add("kernel", name, stream, start_us, end_us - start_us, link + "," + args);
  };
  const std::string shapes = R"("Input Dims":[[8,8],[8,8]])";
  const std::string call =
      fmt::format(R"("Collective name":"allreduce","dtype":"{}","In msg nelems":1024,)"
                  R"("Process Group Name":"0","Process Group Ranks":"[0, 1]")",
                  dtype);
  for (int at = 0; at < 6000; at += 1000) {
    add("user_annotation", fmt::format("ProfilerStep#{}", at / 1000), 9, at, 1000, "");
    launch(at + 1, "gemm", 7, at + 10, at + 110, shapes);
    if (rank == 1) launch(at + 10, "load", 7, at + 110, at + 500, shapes);
    launch(at + 20, "ncclKernel_AllReduce", 8, at + (rank == 1 ? 500 : 110), at + 900, call);
    launch(at + 30, "gemm", 7, at + 600, at + 750, shapes);
  }
  return fmt::format(R"({{"distributedInfo":{{"rank":{},"world_size":2}},"traceEvents":[{}]}})",
                     rank, fmt::join(events, ","));
}

// A tool that is injected already takes the ranges, so the run has a warning.
const std::string kPacedWithWarning =
    "NVTX_INJECTION64_PATH=other.so weft bench all_reduce -e 64 -n 1 --link 1GB/s --name paced";

struct Scripter {
  Scripter() {
    for (const int rank : {0, 1}) {
      folder.write(fmt::format("job/{}.json", rank), late_rank_trace(rank, 1, "Float"));
      folder.write(fmt::format("slower/{}.json", rank), late_rank_trace(rank, 2, "Short"));
    }
  }

  /// What each line prints with --json.
  std::vector<std::string> json_of(const std::vector<std::string>& lines) const {
    std::vector<std::string> outputs;
    for (const std::string& line : lines) {
      const CommandResult result = run_shell(folder.path(), line + " --json");
      REQUIRE_MESSAGE(result.exit_code == 0, line, ": ", result.err);
      outputs.push_back(result.out);
    }
    return outputs;
  }

  void check(const std::vector<std::string>& lines, const KeyList& promised) const {
    CHECK_MESSAGE(broken_keys(json_of(lines), promised) == "", lines[0]);
  }

  TempDir folder;
};

TEST_CASE("the check of keys notices a lost, renamed or retyped one, and allows a new one") {
  const KeyList keys = {{".a[]", "integer", "n"}};
  CHECK(broken_keys({R"({"a":[{"n":1,"new":""},{"n":null}]})", R"({"a":[]})"}, keys) == "");
  CHECK(broken_keys({R"({"a":[{"n":1},{"m":1}]})"}, keys) == ".a[].n: absent\n");
  CHECK(broken_keys({R"({"a":[{"n":1}]})", "{}"}, keys) == ".a[]: absent\n");
  CHECK(broken_keys({R"({"a":[{"n":1},{"n":1.5}]})"}, keys) == ".a[].n: number\n");
  CHECK(broken_keys({R"({"a":[{"n":null}]})"}, keys) == ".a[].n: no value\n");
  CHECK(broken_keys({R"({"a":[]})"}, keys) == ".a[]: no value\n.a[].n: no value\n");
}

TEST_CASE_FIXTURE(Scripter, "the verbs of the store keep their keys") {
  json_of({kPacedWithWarning});
  check({"weft import job", "weft import job --name copy", "weft note copy text",
         "weft rename paced slow"},
        run_keys(""));
  check({"weft list", "weft remove copy"}, run_keys(".runs[]"));
  check({"weft query 'SELECT id FROM runs'"},
        {{"", "text", "columns[]"}, {"", "integer", "rows[][]"}});
}

TEST_CASE_FIXTURE(Scripter, "the verbs that read a run keep their keys") {
  json_of({kPacedWithWarning, "weft bench barrier -n 1 --link 1GB/s"});
  check({"weft report job --collectives", "weft report job/0.json --steps 1-5 --window 1us:9ms",
         "weft report paced"},
        kReportKeys + kGroupKeys + caveat_keys("") + warning_keys(".notes[]"));
  check({"weft report job"}, path_keys(".critical_path"));
  check({"weft whatif job --scale compute=0.5@1 --like-peers 1 --bucket-mb 1 --bandwidth 2",
         "weft whatif job --steps 1-5 --window 1us:9ms -o p.csv --name p", "weft whatif barrier"},
        kWhatIfKeys + caveat_keys("") + path_keys(".critical_path") +
            path_keys(".before_critical_path"));
  KeyList diff =
      kDiffKeys + caveat_keys(".before") + caveat_keys(".after") + warning_keys(".warnings[]");
  for (const char* within : {"", ".figures[]", ".collectives[]", ".kernels[]", ".points[]"}) {
    diff = diff + change_keys(within);
  }
  check({"weft diff job job --fail-above 5", "weft diff job slower", "weft diff job job/0.json",
         "weft diff paced paced"},
        diff);
  check({"weft classes job", "weft classes paced"},
        caveat_keys("") + KeyList{{"", "text", "name"},
                                  {".classes[]", "text", "name category work rule"},
                                  {".classes[]", "flag", "by_user"},
                                  {".classes[]", "integer", "calls total_ns"}});
  check({"weft export barrier -o a.csv --comm nothing"},
        caveat_keys("") + KeyList{{"", "text", "name output"}});
}

TEST_CASE_FIXTURE(Scripter, "the viewer's frame statistics keep their keys") {
  if (!has_program("weft-view")) return;
  CHECK(broken_keys({run_shell(folder.path(), "weft view job --frame-stats").out},
                    {{"", "integer", "events frames index_bytes resident_bytes"},
                     {"", "number", "open_ms frame_ms_p50 frame_ms_p99"}}) == "");
}

TEST_CASE_FIXTURE(Scripter, "bench keeps its keys") {
  const std::string bench = "weft bench -n 1 --no-trace ";
  check({kPacedWithWarning + " --algorithm one_shot", bench + "broadcast -e 64",
         bench + "all_reduce_coalesced -e 64 --splits 1,2", bench + "pass_q_decode --context 8"},
        kBenchKeys + kResultKeys + caveat_keys(""));
  const auto fused =
      json_of({"weft bench matmul_reduce_scatter --shape 64,64,8 --link 100kB/s -n 5 --no-trace"});
  CHECK(broken_keys(fused, kResultKeys + kFusedKeys) == "");
  // Whether it is null depends on the times.
  CHECK(fused[0].find(R"(],"fusing_pays_from_m":)") != std::string::npos);
  if (!has_program("weft-simulated")) return;
  check({"weft-simulated bench all_reduce -e 64 -n 1 --no-trace --backend cuda"},
        {{".results[]", "text", "gpu"}, {".results[]", "flag", "simulated shares_gpu"}});
}

TEST_CASE_FIXTURE(Scripter, "replay keeps its keys") {
  for (const std::string op : {"all_to_all -e 64", "broadcast -e 64", "sendrecv -e 64",
                               "all_gather_matmul --shape 4,4,4 --trace fused"}) {
    json_of({"weft bench -n 1 " + op});
  }
  const std::string replay = "weft replay -n 1 --no-trace ";
  auto outputs = json_of({replay + "slower --link 1GB/s", replay + "all_to_all",
                          replay + "broadcast", replay + "sendrecv", replay + "all_gather_matmul"});
  CHECK(broken_keys(outputs, kReplayKeys + caveat_keys("")) == "");
  outputs.push_back(json_of({"weft replay job --dry-run"})[0]);
  CHECK(broken_keys(outputs, kPlanKeys + kGroupKeys + warning_keys(".warnings[]")) == "");
}

TEST_CASE_FIXTURE(Scripter, "the demo and the doctor keep their keys") {
  const auto demo = json_of({"weft demo"});
  const KeyList own = {{".results[]", "number", "gemm_us unfused_us fused_us"},
                       {".results[]", "integer", "unfused_exposed_comm_ns fused_exposed_comm_ns"},
                       {".runs[]", "text", "name svg"}};
  CHECK(broken_keys(demo, kResultKeys + own) == "");
  CHECK(demo[0].find(R"("warnings":[)") != std::string::npos);
  check({"weft doctor"}, {{"", "text", "built[]"},
                          {"", "integer", "gpu_count"},
                          {"", "flag", "simulated"},
                          {".needs[]", "text", "name found cure"},
                          {".needs[]", "flag", "ok"}});
}

}  // namespace
}  // namespace weft::test
