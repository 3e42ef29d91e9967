#include "profiler/import/chrome/reader.h"

#include <fmt/format.h>

#include <vector>

#include "tests/profiler/import/kineto_text.h"
#include "tests/profiler/import/trace_text.h"

namespace weft::test {
namespace {

// The header, an arg and a name each hold bytes that look like the border of two events.
constexpr std::string_view kTrickyTrace =
    "\xEF\xBB\xBF"
    R"({
  "deviceProperties": [{"id": 0}, {"id": 1}, {"id": 2}],
  "traceEvents": [
    {"ph": "M", "name": "process_name", "pid": 0, "tid": 0, "args": {"name": "python"}},
    {"ph": "X", "cat": "kernel", "name": "gemm<\"a\\\">\u00e9", "pid": 0, "tid": 7,
     "ts": 1.0005, "dur": 2.5,
     "args": { "correlation" : 41, "grid": [ 1, 2.50, [ ] ], "a b\"": "x \n", "o": { } }},
    {"args": {"list": [{"ph": "X", "ts": 1}, {"ph": "X", "ts": 2}, {"ph": "X", "ts": 3}]},
     "dur": 0, "ts": "4", "tid": "7", "pid": "0", "name": "}, {", "ph": "X"},
    {"ph": "s", "id": 41, "pid": 9, "tid": -9, "ts": 5, "cat": "ac2g", "name": "ac2g"},
    {"ph": "f", "id": 41, "pid": 0, "tid": 7, "ts": 6, "cat": "ac2g", "name": "ac2g", "bp": "e"},
    {"ph": "i", "name": "mark", "pid": "Spans", "tid": "", "ts": 7, "args": null},
    {"ph": "C", "name": "power", "pid": 0, "ts": 8, "args": {"w": 17093776592125785438123}},
    {"ph": "M", "name": "process_labels", "pid": 0, "tid": 0, "args": {"labels": "GPU 0"}},
    {"ph": "M", "name": "process_sort_index", "pid": 0, "args": {"sort_index": 5000}},
    {"ph": "M", "name": "thread_name", "pid": 0, "tid": 7, "args": {"name": "stream 7"}},
    {"ph": "M", "name": "thread_sort_index", "pid": 0, "tid": 7, "args": {"sort_index": -3}},
    {}
  ],
  "other": [{"ph": "X", "ts": 1}, {"ph": "X", "ts": 2}, {"ph": "X", "ts": 3}],
  "host_name": "node\u002d1",
  "distributedInfo": {"pg_config": [{"rank": 9}], "rank": 3, "world_size": 4},
  "baseTimeNanoseconds": 1700000000000000001
})";

constexpr std::string_view kGoodEvent = R"({"ph":"X","name":"k","ts":1,"dur":1})";

/// Six good events on either side of `middle`.
std::string trace_around(std::string_view middle) {
  std::string text = R"({"traceEvents":[)";
  for (int i = 0; i < 6; ++i) text += fmt::format("{},", kGoodEvent);
  text += middle;
  for (int i = 0; i < 6; ++i) text += fmt::format(",{}", kGoodEvent);
  return text + "]}";
}

TEST_CASE("weft.torch's lists are events, whose times count from 1970") {
  const TempDir dir;
  const model::Run run = read_path(dir.write("t", R"({
    "weftEvents0": [{"ph":"X","name":"all_reduce","ts":1700000000000002.001,"dur":1},
                    {"ph":"X","name":"transfer","ts":1700000000000003,"dur":1}],
    "weftEvents1": [], "weftEvents2": "no list",
    "traceEvents": [{"ph":"X","name":"aten::mm","ts":5,"dur":1}],
    "baseTimeNanoseconds": 1700000000000000000})"));
  CHECK(warning_counts(run).empty());
  const model::Events& events = run.ranks.at(0).events;
  REQUIRE(events.size() == 3);
  CHECK(run.labels[events.label[0]].name == "all_reduce");
  CHECK(events.start_ns[0] == 1'700'000'000'000'002'001);
  CHECK(events.start_ns[2] == 1'700'000'000'000'005'000);
}

}  // namespace

TEST_CASE("events are the same wherever the file is cut into pieces") {
  const std::vector<std::string> expected = {
      R"(X|kernel|gemm<"a\">é|0/7|1700000000000001002+2500|41|)"
      R"({"correlation":41,"grid":[1,2.50,[]],"a b\"":"x \n","o":{}})",
      R"(X||}, {|0/7|1700000000000004001+0||)"
      R"({"list":[{"ph":"X","ts":1},{"ph":"X","ts":2},{"ph":"X","ts":3}]})",
      "s|ac2g|ac2g|9/-9|1700000000000005001+0|41|",
      "f|ac2g|ac2g|0/7|1700000000000006001+0|41|",
      "i||mark|Spans/|1700000000000007001+0||",
      R"(C||power|0/|1700000000000008001+0||{"w":17093776592125785438123})"};
  for (std::size_t bytes = 1; bytes <= kTrickyTrace.size(); ++bytes) {
    CAPTURE(bytes);
    const auto run = read_text(kTrickyTrace, {.threads = 1 + bytes % 3, .piece_bytes = bytes});
    REQUIRE(event_lines(run) == expected);
    REQUIRE(run.ranks[0].number == 3);
    REQUIRE(warning_counts(run) == "");
  }
}

TEST_CASE("a header's escaped text is the text that it stands for") {
  const model::Run run = read_text(R"({"host_name":"n\u0153ud \"1\"","traceEvents":[)"
                                   R"({"ph":"X","cat":"kernel","name":"k","ts":1,"dur":1}]})");
  CHECK(run.ranks.at(0).attributes.at("host") == "nœud \"1\"");
}

TEST_CASE("the header and the metadata events describe the rank and its tracks") {
  const model::Run run = read_text(kTrickyTrace);
  const model::Rank& rank = run.ranks.at(0);
  const model::Attributes expected = {
      {"base_time_ns", "1700000000000000001"},
      {"device_properties", R"([{"id":0},{"id":1},{"id":2}])"},
      {"distributed_info", R"({"pg_config":[{"rank":9}],"rank":3,"world_size":4})"},
      {"host", "node-1"},
      {"world_size", "4"}};
  CHECK(rank.attributes == expected);
  REQUIRE(rank.tracks.size() == 4);
  CHECK(rank.tracks[0].process_name == "python (GPU 0)");
  CHECK(rank.tracks[0].thread_name == "stream 7");
  CHECK(rank.tracks[0].process_order == 5000);
  CHECK(rank.tracks[0].thread_order == -3);
  CHECK(rank.tracks[1].process_name == "");
}

TEST_CASE("a bare list of events is a trace") {
  CHECK(event_lines(read_text(fmt::format("[{}]", kGoodEvent))).at(0) == "X||k|/|1000+1000||");
}

TEST_CASE("flow ids that are text or beyond 64 bits still pair") {
  const model::Run run = read_text(R"([
      {"ph":"s","ts":1,"id":"0xa"}, {"ph":"s","ts":1,"id":17093776592125785438},
      {"ph":"f","ts":2,"id":"0xa"}, {"ph":"f","ts":2,"id":17093776592125785438}])");
  const auto& links = run.ranks.at(0).events.link;
  CHECK(links.at(0) == links.at(2));
  CHECK(links.at(1) == links.at(3));
  CHECK(links[0] != links[1]);
}

TEST_CASE("documents that follow each other are a rank each, and other text is set aside") {
  const std::string one = trace_around(kGoodEvent);
  const model::Run run = read_text(one + "\n" + one + "Killed", {.piece_bytes = 100});
  CHECK(run.ranks.size() == 2);
  CHECK(run.event_count() == 26);
  CHECK(warning_counts(run) == "trailing_text x1");
}

TEST_CASE("begins pair with ends by time on each track, and by id across tracks") {
  const model::Run run = read_text(R"([{"ph":"E","tid":1,"ts":9,"args":{"b":2}},
      {"ph":"B","name":"outer","tid":1,"ts":1,"args":{"a":1}}, {"ph":"E","tid":2,"ts":2},
      {"ph":"B","name":"inner","tid":1,"ts":2}, {"ph":"B","name":"open","tid":2,"ts":3},
      {"ph":"E","tid":1,"ts":4}, {"ph":"b","name":"io","id":1,"tid":3,"ts":1},
      {"ph":"b","name":"io","id":2,"tid":3,"ts":2}, {"ph":"e","name":"io","id":1,"tid":4,"ts":5},
      {"ph":"e","name":"io","id":2,"tid":4,"ts":8}])");
  CHECK(event_lines(run) ==
        std::vector<std::string>{R"(X||outer|/1|1000+8000||{"a":1,"b":2})",
                                 "X||inner|/1|2000+2000||", "U||open|/2|3000+6000||",
                                 "X||io|/3|1000+4000||", "X||io|/3|2000+6000||"});
  CHECK(warning_counts(run) == "unmatched_end x1, unmatched_begin x1");
}

TEST_CASE("an impossible time costs its event alone") {
  for (const std::string_view times : {R"("ts":0,"dur":1700000000000000)", R"("ts":0,"dur":1)",
                                       R"("ts":1700000000000000,"dur":1700000000000000)",
                                       R"("ts":-5,"dur":1)", R"("ts":9e15,"dur":1)"}) {
    CAPTURE(times);
    const std::string good = R"({"ph":"X","ts":1700000000000000,"dur":1,"args":{"a":1}})";
    const model::Run run = read_text(fmt::format(R"([{0},{{"ph":"X",{1}}},{0}])", good, times));
    CHECK(event_lines(run) ==
          std::vector<std::string>(2, R"(X|||/|1700000000000000000+1000||{"a":1})"));
    REQUIRE(run.warnings.size() == 1);
    CHECK(holds_text(run.warnings[0].message, fmt::format("byte {} ", good.size() + 2)));
  }
  CHECK(read_text(R"([{"ph":"i","ts":0},{"ph":"i","ts":5000000}])").warnings.empty());
}

TEST_CASE("a file cut off at any byte keeps its whole events and warns") {
  const std::string whole = trace_around(kGoodEvent);
  for (std::size_t bytes = 16; bytes < whole.size(); ++bytes) {
    CAPTURE(bytes);
    const model::Run run = read_text(whole.substr(0, bytes), {.piece_bytes = 100});
    REQUIRE(run.event_count() == (bytes - 15) / (kGoodEvent.size() + 1));
    REQUIRE(warning_counts(run) == "cut_off x1");
  }
}

TEST_CASE("events that cannot be kept as they are get counted") {
  const model::Run run = read_text(R"([{"ph":"X","ts":1,"dur":-1}, {"ph":"X","ts":2},
      {"ph":"X","dur":1}, {"ph":"X","ts":1e30,"dur":1}, {"ph":"P","ts":1}, {"ts":1}])");
  CHECK(warning_counts(run) ==
        "negative_duration x1, missing_duration x1, impossible_time x2, unknown_phase x2");
  CHECK(holds_text(run.warnings.at(1).message, "byte 29 "));
  CHECK(event_lines(run) == std::vector<std::string>{"X|||/|1000+0||", "X|||/|2000+0||"});
  CHECK(warning_counts(read_text(R"([{"ph":"i","ts":0},{"ph":"i","ts":1700000000000000}])")) ==
        "zero_time x1");
}

TEST_CASE("device work of an unknown category, or without a name, is warned of") {
  const model::Run run = read_text(R"([
{"ph":"X","cat":"KERNEL","name":"gemm","ts":1,"dur":1,"args":{"device":0,"stream":7}},
{"ph":"X","cat":"kernel","ts":2,"dur":1,"args":{"device":0,"stream":7}},
{"ph":"X","cat":"cuda_sync","name":"Stream Sync","ts":3,"dur":1,"args":{"device":0,"stream":7}},
{"ph":"X","cat":"mine","name":"on the host","ts":4,"dur":1,"args":{"stream":7}}])");
  CHECK(run.event_count() == 4);
  CHECK(warning_counts(run) == "unknown_category x1, missing_name x1");
}

}  // namespace weft::test
