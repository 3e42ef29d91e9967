// Holds `weft report` to the answers in traces/today/expected.json, a test case for each input.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

using Json = simdjson::dom::element;
using Numbers = std::set<std::int64_t>;

std::string text_of(Json value) { return simdjson::minify(value); }

std::vector<Json> items_of(Json list) {
  std::vector<Json> items;
  for (const Json item : list.get_array()) items.push_back(item);
  return items;
}

Numbers numbers_in(Json list) {
  Numbers numbers;
  for (const Json number : items_of(list)) numbers.insert(number.get_int64());
  return numbers;
}

void check_ranks(Json wanted, Json report) {
  const std::vector<Json> ranks = items_of(report["ranks"]);
  REQUIRE(ranks.size() == items_of(wanted).size());
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    for (const auto member : wanted.at(i).get_object()) {
      const std::string_view key = member.key;
      const Json value = member.value;
      if (key == "rank" && value.is_null()) continue;
      INFO("ranks[", i, "].", std::string(key));
      CHECK(text_of(ranks[i][key]) == text_of(value));
    }
  }
}

void check_collectives(Json wanted, Json report) {
  const std::vector<Json> found = items_of(report["collectives"]);
  REQUIRE(found.size() == items_of(wanted).size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    Numbers members;
    for (const Json call : items_of(found[i]["per_rank"])) {
      if (!call["rank"].is_null()) members.insert(call["rank"].get_int64());
    }
    for (const auto member : wanted.at(i).get_object()) {
      const std::string_view key = member.key;
      const Json value = member.value;
      INFO("collectives[", i, "].", std::string(key), " in ", text_of(found[i]));
      if (key == "ranks") {
        CHECK(members == numbers_in(value));
      } else {
        CHECK(text_of(found[i][key]) == text_of(value));
      }
    }
  }
}

/// The ranks that findings of this kind name, or findings of any kind.
Numbers ranks_named(Json report, std::string_view kind = {}) {
  Numbers named;
  for (const Json finding : items_of(report["findings"])) {
    if (kind.empty() || finding["kind"].get_string().value() == kind) {
      named.merge(numbers_in(finding["ranks"]));
    }
  }
  return named;
}

std::int64_t all_waits_ns(Json report) {
  std::int64_t sum_ns = 0;
  for (const Json collective : items_of(report["collectives"])) {
    for (const Json call : items_of(collective["per_rank"])) {
      if (!call["wait_ns"].is_null()) sum_ns += call["wait_ns"].get_int64().value();
    }
  }
  return sum_ns;
}

/// One figure of each rank, as a JSON list. A list stands for its length.
std::string of_each_rank(Json report, std::string_view key) {
  std::vector<std::string> figures;
  for (const Json rank : items_of(report["ranks"])) {
    const Json figure = rank[key];
    figures.push_back(figure.is_array() ? std::to_string(items_of(figure).size())
                                        : text_of(figure));
  }
  return fmt::format("[{}]", fmt::join(figures, ","));
}

void check_key(std::string_view key, Json wanted, Json report) {
  INFO(std::string(key), " should be ", text_of(wanted));
  if (key == "ranks") return check_ranks(wanted, report);
  if (key == "collectives") return check_collectives(wanted, report);
  if (key == "wait_ns") {
    CHECK(all_waits_ns(report) == wanted.get_int64().value());
    return;
  }
  if (key == "steps" || key == "exposed_comm_ns") {
    CHECK(of_each_rank(report, key) == text_of(wanted));
    return;
  }
  INFO("findings: ", text_of(report["findings"]));
  if (key == "late_ranks") {
    CHECK(ranks_named(report, "late_rank") == numbers_in(wanted));
  } else if (key == "finding_names_rank") {
    CHECK(ranks_named(report).contains(wanted.get_int64()));
  } else if (key == "finding") {
    CHECK(std::ranges::any_of(items_of(report["findings"]), [&](Json finding) {
      return text_of(finding["kind"]) == text_of(wanted);
    }));
  } else {
    FAIL("this key has no check");
  }
}

void check_case(const std::string& name) {
  const auto folder = shared_trace("today");
  if (!folder) return;
  simdjson::dom::parser answers;
  const Json wanted = answers.load(*folder / "expected.json")[name];
  INFO(text_of(wanted["why"]));
  const TempDir scratch;
  const CommandResult result =
      run_shell(scratch.path(),
                fmt::format("weft report '{}' --json --collectives", (*folder / name).string()));
  REQUIRE_MESSAGE(result.exit_code == 0, result.err);
  simdjson::dom::parser output;
  const Json report = output.parse(result.out);
  for (const auto [key, value] : wanted.get_object()) {
    if (key != "why") check_key(key, value, report);
  }
}

std::set<std::string> listed_cases;

}  // namespace

#define TODAY(name)                                                                             \
  [[maybe_unused]] const bool DOCTEST_ANONYMOUS(is_listed_) = listed_cases.insert(name).second; \
  TEST_CASE(name) { check_case(name); }

TODAY("sglang-custom-all-reduce.json")
TODAY("flashinfer-mnnvl-all-reduce.json")
TODAY("trtllm-moe-all-to-all.json")
TODAY("quickreduce-all-reduce.json")
TODAY("aiter-scatter-and-gather.json")
TODAY("deepep-v2.json")
TODAY("hybrid-ep.json")
TODAY("mori-ep.json")
TODAY("oneccl-xpu.json")
TODAY("torchcomms-direct.json")
TODAY("userbuffers-op.json")
TODAY("nccl-symmetric.json")
TODAY("deepep-low-latency.json")
TODAY("nccl-ep-local-kernel.json")
TODAY("jax-gpu-ragged-all-to-all.json")
TODAY("mtia-hccl.json")
TODAY("unknown-kernel-with-collective-args.json")
TODAY("copy-engine-collective")
TODAY("copy-engine-collective-ptop")
TODAY("gloo-on-gpu")
TODAY("mpi-backend-on-cpu")
TODAY("ascend-trace-view.json")
TODAY("newer-dtypes.json")
TODAY("batched-send-recv")
TODAY("coalesced-all-gather.json")
TODAY("vllm-frontend-trace")
TODAY("sglang-merged-file.json")
TODAY("sglang-merged-beside-ranks")
TODAY("converted-copy-beside-ranks")
TODAY("several-gpus-in-one-process.json")
TODAY("two-engines-in-one-folder")
TODAY("nsys-stray-work-on-gpu-0.sqlite")
TODAY("nsys-file-per-node")
TODAY("nsys-file-per-task")
TODAY("nsys-devices-from-1.sqlite")
TODAY("two-groups-on-one-stream")
TODAY("same-host-name-two-clocks")
TODAY("different-base-times")
TODAY("graphs-on-two-hosts")
TODAY("on-demand-cut-rank-list")
TODAY("captures-far-apart")
TODAY("profilers-start-apart")
TODAY("inference-steps.json")
TODAY("jax-gpu-steps.json")
TODAY("early-launch-hides-nothing.json")

TEST_CASE("every answer has its test case") {
  const auto file = shared_trace("today/expected.json");
  if (!file) return;
  simdjson::dom::parser answers;
  const Json all = answers.load(*file);
  for (const auto entry : all.get_object()) {
    CHECK_MESSAGE(listed_cases.contains(std::string(entry.key)), std::string(entry.key));
  }
}

}  // namespace weft::test
