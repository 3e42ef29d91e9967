#include <simdjson.h>

#include <map>

#include "tests/profiler/import/trace_text.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

using Tally = std::map<std::string, std::size_t>;

// Args are compared in full for one event in so many, to keep the test quick.
constexpr std::size_t kArgsStride = 23;

Tally tally_of_run(const model::Run& run) {
  const model::Events& events = run.ranks.at(0).events;
  model::ArgsReader args(events.args);
  simdjson::dom::parser parser;
  Tally tally;
  for (std::size_t i = 0; i < events.size(); ++i) {
    ++tally[std::string(1, "XUistfC"[static_cast<int>(run.labels[events.label[i]].phase)])];
    if (events.link[i] != model::kNoLink) tally["sum of links"] += events.link[i];
    if (args.at(i).empty()) continue;
    ++tally["with args"];
    if (i % kArgsStride != 0) continue;
    const simdjson::dom::element parsed = parser.parse(std::string(args.at(i)));
    tally[simdjson::minify(parsed)] += i + 1;
  }
  return tally;
}

/// The same from the whole document in memory, with none of the reader's code.
Tally tally_of_document(const std::string& json) {
  simdjson::dom::parser parser;
  const simdjson::dom::array events = parser.parse(json)["traceEvents"];
  Tally tally;
  std::size_t count = 0;
  for (const simdjson::dom::element event : events) {
    const std::string phase = event["ph"].get_c_str().value();
    if (phase == "M") continue;
    const std::size_t i = count++;
    ++tally[phase];
    std::int64_t link = 0;
    auto linked = phase == "s" || phase == "f" ? event["id"] : event["args"]["correlation"];
    if (linked.get(link) == simdjson::SUCCESS) tally["sum of links"] += link;
    simdjson::dom::object args;
    if (event["args"].get(args) != simdjson::SUCCESS || args.size() == 0) continue;
    ++tally["with args"];
    if (i % kArgsStride == 0) tally[simdjson::minify(args)] += i + 1;
  }
  return tally;
}

}  // namespace

TEST_CASE("real traces keep every event, flow and arg that a DOM parser finds") {
  for (const std::string name :
       {"alexnet-cuda-sync", "b200-symm-mem", "ddp-collective-args", "dlrm-8rank",
        "epoch-ns-precision", "gloo-cpu-only", "gloo4/kineto", "legacy-2021", "mi250-toy",
        "sampled-2of128", "vllm-graph-decode"}) {
    const auto folder = shared_trace(name);
    if (!folder) return;
    for (const auto& file : std::filesystem::directory_iterator(*folder)) {
      CAPTURE(file.path());
      const auto json = run_shell(*folder, "gzip -dc " + file.path().filename().string());
      REQUIRE(json.exit_code == 0);
      CHECK(tally_of_run(read_path(file.path())) == tally_of_document(json.out));
    }
  }
}

TEST_CASE("real execution traces are refused alone, and passed over beside profiler traces") {
  const auto job = shared_trace("gloo4");
  const auto old_schema = shared_trace("et-dlrm-8rank");
  if (!job || !old_schema) return;
  CHECK(holds_text(refusal_of([&] { return read_path(*job / "et"); }), "execution trace"));
  CHECK(holds_text(refusal_of([&] { return read_path(*old_schema); }), "execution trace"));
  const model::Run run = read_path(*job);
  CHECK(run.ranks.size() == 4);
  CHECK(warning_counts(run) == "skipped_file x5");
}

}  // namespace weft::test
