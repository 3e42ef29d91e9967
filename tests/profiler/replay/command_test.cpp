#include <doctest/doctest.h>
#include <simdjson.h>

#include <map>

#include "profiler/source/source.h"
#include "storage/sqlite/query.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

using Json = simdjson::dom::element;
using JsonList = simdjson::dom::array;

std::string stdout_of(const TempDir& dir, const std::string& line) {
  const CommandResult result = run_shell(dir.path(), line);
  INFO(line, "\n", result.err);
  REQUIRE(result.exit_code == 0);
  return result.out;
}

std::string text_at(Json object, const char* key) {
  Json value;
  return object[key].get(value) == simdjson::SUCCESS ? simdjson::minify(value) : "absent";
}

JsonList calls_of(Json replay, std::size_t rank) { return replay["ranks"].at(rank)["calls"]; }

void check_same_call(Json found, Json made) {
  const std::map<std::string, std::string> our_names = {
      {R"("all_gather_into_tensor")", R"("all_gather")"},
      {R"("reduce_scatter_tensor")", R"("reduce_scatter")"}};
  const std::string op = text_at(made, "op");
  CHECK(text_at(found, "op") == (our_names.contains(op) ? our_names.at(op) : op));
  for (const char* key : {"dtype", "in_elems", "out_elems", "in_split_elems", "out_split_elems"}) {
    CAPTURE(key);
    if (text_at(made, key) != "absent") CHECK(text_at(found, key) == text_at(made, key));
  }
  CHECK(double(found["time_us"]) > 0);
}

void check_gloo4(const std::string& output, const std::filesystem::path& job, const char* backend) {
  simdjson::dom::parser ours;
  simdjson::dom::parser theirs;
  const Json replay = ours.parse(output);
  const Json truth = theirs.parse(read_file(job / "calls.json"));
  CHECK(text_at(replay, "wrong") == "0");
  CHECK(std::string(replay["backend"].get_string().value()) == backend);
  REQUIRE(JsonList(replay["ranks"]).size() == 4);
  for (std::size_t rank = 0; rank < 4; ++rank) {
    const JsonList made = truth["ranks"].at(rank)["collectives"];
    REQUIRE(calls_of(replay, rank).size() == made.size());
    for (std::size_t index = 0; index < made.size(); ++index) {
      INFO("rank ", rank, ", call ", index);
      check_same_call(calls_of(replay, rank).at(index), made.at(index));
    }
  }
}

TEST_CASE("gloo4 replays on shm with the calls that the job made, as a run for the other verbs") {
  const auto job = shared_trace("gloo4");
  if (!job) return;
  const TempDir dir;
  const std::string replay = "weft replay -n 2 " + (*job / "et").string();
  check_gloo4(stdout_of(dir, replay + " --json --name first"), *job, "shm");
  const std::string table = stdout_of(dir, replay + " --link 100MB/s --name second");
  CHECK(table.find("Paced link: 100 MB/s") != std::string::npos);
  CHECK(table.find("Wrong elements: 0.") != std::string::npos);
  CHECK(stdout_of(dir, "weft report first --collectives").find("all_to_all") != std::string::npos);
  CHECK(stdout_of(dir, "weft diff first first --json").find(R"("verdict":"same")") !=
        std::string::npos);
  stdout_of(dir, "weft export second -o replay.svg");
}

TEST_CASE("gloo4 replays on mpi with the calls that the job made") {
  const auto job = shared_trace("gloo4");
  if (!job || !has_program("mpirun")) return;
  const TempDir dir;
  // Into a file, since Open MPI 5's mpirun can drop parts of a long line.
  const std::string rank = "weft replay -n 2 --backend mpi --json " + (*job / "et").string();
  const CommandResult result =
      run_shell(dir.path(), kMpirun + ("4 sh -c '" + rank + " >>replay.json'"));
  if (result.err.find("without MPI") != std::string::npos) {
    report_skip("this build has no mpi back end");
    return;
  }
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  check_gloo4(read_file(dir / "replay.json"), *job, "mpi");
}

TEST_CASE("gloo4 replays on both GPU back ends of the simulator") {
  const auto job = shared_trace("gloo4");
  if (!job || !has_program("weft-simulated")) return;
  for (const char* backend : {"cuda", "nccl"}) {
    const TempDir dir;
    const CommandResult result =
        run_shell(dir.path(), "weft-simulated replay -n 1 --json " + (*job / "et").string() +
                                  " --backend " + backend);
    if (result.err.find("without NCCL") != std::string::npos) {
      report_skip("this build has no nccl back end");
      continue;
    }
    INFO(result.err);
    REQUIRE(result.exit_code == 0);
    check_gloo4(result.out, *job, backend);
  }
}

TEST_CASE("real NCCL jobs replay, from all ranks' files or from one") {
  for (const std::size_t ranks : {8, 2}) {
    const auto job = shared_trace(ranks == 8 ? "et-dlrm-8rank" : "et-resnet-2gpu");
    if (!job) return;
    const TempDir dir;
    simdjson::dom::parser parser;
    const Json replay = parser.parse(stdout_of(dir, "weft replay -n 1 --json " + job->string()));
    CHECK(text_at(replay, "wrong") == "0");
    REQUIRE(JsonList(replay["ranks"]).size() == ranks);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      // ResNet's file has 15 nodes named nccl:all_reduce, and 6 named nccl:broadcast.
      CHECK(calls_of(replay, rank).size() == (ranks == 8 ? 8 : 15 + 6));
    }
  }
}

TEST_CASE("a Kineto trace replays with its gaps, beside its recorded times") {
  const auto job = shared_trace("gloo4/kineto");
  if (!job) return;
  const TempDir dir;
  simdjson::dom::parser parser;
  const Json replay =
      parser.parse(stdout_of(dir, "weft replay -n 1 --gaps --json " + job->string()));
  CHECK(text_at(replay, "wrong") == "0");
  CHECK(double(replay["pass_us"]) >= 5000);  // Rank 2 slept for 5 ms, and a gap never ends early.
  CHECK(double(replay["results"].at(0)["recorded_p50_us"]) > 0);
}

// What the library's own ranges say, for each rank.
std::vector<std::vector<std::string>> traced_calls(const TempDir& dir, const std::string& name) {
  const model::Run run = source::open(name, dir / "weft.db");
  simdjson::dom::parser parser;
  std::vector<std::vector<std::string>> ranks;
  for (const model::Rank& rank : run.ranks) {
    std::vector<std::string> calls;
    model::ArgsReader args(rank.events.args);
    for (model::EventId event = 0; event < rank.events.size(); ++event) {
      const model::Label& label = run.labels[rank.events.label[event]];
      if (label.category != "weft_comm") continue;
      const Json fields = parser.parse(std::string(args.at(event)));
      std::string& call = calls.emplace_back(label.name);
      for (const char* key : {"bytes", "dtype", "reduce_op", "peer", "ranks"}) {
        call += " " + text_at(fields, key);
      }
    }
    if (!calls.empty()) ranks.push_back(calls);
  }
  return ranks;
}

TEST_CASE("a recorded weft workload, replayed, leaves a trace with the same calls") {
  for (const std::string workload :
       {"all_reduce -d bfloat16 -o max", "all_gather", "reduce_scatter -d int64", "broadcast -r 2",
        "reduce -r 1", "all_to_all_single", "all_to_all", "all_reduce_coalesced", "sendrecv"}) {
    CAPTURE(workload);
    const TempDir dir;
    stdout_of(dir, "weft record --name job -- weft bench --ranks 3 -n 1 -b 3K -e 6K -f 2 " +
                       workload + " && weft replay job -n 1 --name again");
    const auto recorded = traced_calls(dir, "job");
    REQUIRE(recorded.size() == 3);
    CHECK(recorded[0].size() == 2 * 7);
    CHECK(recorded[0].back().find(" 6144 ") != std::string::npos);
    CHECK(traced_calls(dir, "again") == recorded);
  }
}

TEST_CASE("an uneven all-to-all of weft's own is replayed with its splits") {
  const TempDir dir;
  stdout_of(dir, "weft bench all_to_all --splits 3,1 -e 4K -n 1 --name job");
  for (const std::string flags : {"--dry-run", "-n 1"}) {
    simdjson::dom::parser parser;
    const Json replay = parser.parse(stdout_of(dir, "weft replay job --json " + flags));
    CHECK(text_at(calls_of(replay, 1).at(0), "in_split_elems") == "[512,170]");  // 3 to 1.
    CHECK(text_at(calls_of(replay, 1).at(0), "out_split_elems") == "[170,170]");
    CHECK(text_at(replay, "warnings") == "[]");
  }
}

TEST_CASE("a long replay keeps its whole timeline, and the first query derives its tables") {
  constexpr int kCalls = 10'000;  // A rank's spool then travels in several pieces.
  const TempDir dir;
  std::string nodes;
  for (int id = 2; id < 2 + kCalls; ++id) {
    nodes += (nodes.empty() ? R"({"id":)" : R"(,{"id":)") + std::to_string(id) +
             R"json(,"name":"c10d::allreduce_","ctrl_deps":1,"inputs":{
             "values":[[[1,1,0,8,4,"cpu"]],"<Object>","<Object>","<None>",false,-1],
             "types":["GenericList[Tensor(float)]","Object","Object","None","Bool","Int"]}})json";
  }
  dir.write("rank0.json", R"({"schema":"1.1.1-chakra.0.0.4","nodes":[)" + nodes + "]}");
  const std::string rank = "weft replay rank0.json --ranks 2 -n 1";
  stdout_of(dir, "export WEFT_WORLD_SIZE=2 WEFT_JOB=long-$$; WEFT_RANK=1 " + rank +
                     " & WEFT_RANK=0 " + rank + " && wait $!");
  const auto number = [&](const std::string& sql) {
    std::int64_t found = -1;
    store::query(
        dir / "weft.db", sql,
        {[](const auto& /*names*/) {}, [&](auto row) { found = get<std::int64_t>(row[0]); }});
    return found;
  };
  CHECK(number("SELECT count(*) FROM events WHERE name = 'all_reduce'") == 2 * kCalls);
  CHECK(number("SELECT sum(comm_ns) FROM ranks") == number("SELECT sum(duration_ns) FROM events"));
  CHECK(number("SELECT count(*) FROM collectives") == 0);
  stdout_of(dir, "weft query 'SELECT 1'");
  CHECK(number("SELECT count(*) FROM collectives WHERE bytes = 32") == 2 * kCalls);
}

TEST_CASE("wrong results give exit code 1, and the run says where they begin") {
  const TempDir dir;
  stdout_of(dir, "weft bench all_gather -e 4K -n 1 --name job");
  const CommandResult result = run_shell(dir.path(), R"(
    export WEFT_WORLD_SIZE=2 WEFT_JOB=wrong-$$
    WEFT_RANK=1 weft replay job --seed 5 &
    WEFT_RANK=0 weft replay job --json; code=$?; wait; exit $code)");
  INFO(result.err);
  CHECK(result.exit_code == 1);
  CHECK(result.err.find("On rank 0 they begin in call 0 (all_gather)") != std::string::npos);
  // In each of 7 calls, each of 2 ranks gets 512 elements from the other. Few agree by chance.
  simdjson::dom::parser parser;
  CHECK(double(parser.parse(result.out)["wrong"]) == doctest::Approx(7168).epsilon(0.01));
}

TEST_CASE("bad flags are refused, and like a dry run save nothing") {
  const TempDir dir;
  stdout_of(dir, "weft bench all_reduce -e 4K -n 1 --name job");
  for (const auto& [line, cure] : std::map<std::string, std::string>{
           {"weft replay job -n 0", "-n"},
           {"weft replay job --backend carrier-pigeon", "one of shm"},
           {"weft replay job --backend mpi", "mpirun -n 2"},
           {"weft replay job --backend cuda --link 1MB/s", "--link needs"},
           {"weft replay nowhere", "nowhere"}}) {
    const CommandResult result = run_shell(dir.path(), line);
    CHECK(result.exit_code == 2);
    CHECK(result.err.find(cure) != std::string::npos);
  }
  CHECK(stdout_of(dir, "weft replay job --dry-run").find("all_reduce") != std::string::npos);
  CHECK(source::list(dir / "weft.db").size() == 1);
}

}  // namespace
}  // namespace weft::test
