#include "profiler/analysis/roles/rules.h"

#include <doctest/doctest.h>

#include <regex>

#include "profiler/analysis/figures/breakdown.h"
#include "profiler/analysis/figures/classes.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

/// One rank with an event of 10 ns for each name and category, 5 ns apart, on tracks of their own.
model::Run staggered(std::initializer_list<std::pair<const char*, const char*>> labels) {
  model::Run run;
  model::Events& events = run.ranks.emplace_back().events;
  for (const auto& [name, category] : labels) {
    const auto index = static_cast<model::TrackId>(events.size());
    events.append({run.labels.intern(name, category), index, std::int64_t{5} * index, 10});
  }
  run.ranks[0].tracks.resize(events.size());
  return run;
}

std::string classes_of(const model::Run& run) {
  std::string text;
  for (const ClassedName& name : list_classes(run)) {
    text += run.labels[name.label].name + '=' + work_name(name.verdict.work) + ' ';
  }
  return text;
}

std::vector<std::string> words_over(std::string_view letters, std::size_t longest) {
  std::vector<std::string> words = {""};
  for (std::size_t i = 0; words[i].size() < longest; ++i) {
    for (const char letter : letters) words.push_back(words[i] + letter);
  }
  return words;
}

}  // namespace

TEST_CASE("every short pattern matches as the like regular expression does") {
  const std::vector<std::string> names = words_over("ab", 4);
  for (const std::string& body : words_over("ab*", 4)) {
    for (const std::string& pattern : {body, '^' + body, body + '$', '^' + body + '$'}) {
      const std::regex reference(std::regex_replace(pattern, std::regex("\\*"), ".*"));
      const Rule rule{Work::kCompute, pattern};
      for (const std::string& name : names) {
        REQUIRE_MESSAGE(matches_pattern(rule.pattern, name) == std::regex_search(name, reference),
                        pattern, name);
      }
    }
  }
}

TEST_CASE("a rules file may come from any editor, and a bad line is named") {
  const Rules rules = parse_rules("\xEF\xBB\xBF# ours\r\n\r\n comm\tring <int> \r\nignore x", "f");
  REQUIRE(rules.size() == 2);
  CHECK(rules[0].text() == "communication ring <int>");
  CHECK(rules[1].text() == "ignore x");
  CHECK_THROWS_WITH_AS(parse_rules("copy a\r\nfast b", "f"), doctest::Contains("f, line 2"), Error);
  CHECK_THROWS_WITH_AS(parse_rules("compute ", "f"), doctest::Contains("f, line 1"), Error);
}

TEST_CASE("the first of a user's rules decides, and never makes a launch device work") {
  model::Run run = staggered(
      {{"gemm", "kernel"}, {"ring", "kernel"}, {"ncclKernel", "kernel"}, {"ring", "cpu_op"}});
  const Rules rules = parse_rules("comm ring\ncompute ring\nignore nccl", "f");
  run = with_rules(std::move(run), rules);
  CHECK(classes_of(run) == "ring=communication gemm=compute ncclKernel=none ");
  CHECK(measure(run).at(0).comm_ns == 10);
  CHECK(measure(run).at(0).overlapped_ns == 5);
  const std::vector<model::Warning> warnings = describe_rules(rules, Analysis(run));
  REQUIRE(warnings.size() == 2);
  CHECK(warnings[1].code == "unused_rule");
}

TEST_CASE("rules class host ranges only where a rank has no device work") {
  model::Run host = staggered({{"exchange", "user_annotation"}});
  host = with_rules(std::move(host), parse_rules("comm exchange", "f"));
  CHECK(measure(host).at(0).comm_ns == 10);
  model::Run device = staggered({{"gemm", "kernel"}, {"aten::mm", "cpu_op"}});
  device = with_rules(std::move(device), parse_rules("ignore gemm", "f"));
  CHECK(measure(device).at(0).basis == Basis::kDevice);
  CHECK(measure(device).at(0).compute_ns == 0);
}

TEST_CASE("MTIA, AMD and XLA events are classed") {
  CHECK(classes_of(staggered({{"pe_exe", "mtia_ccp_events"},
                              {"dma_request", "mtia_ccp_events"},
                              {"event_wait", "mtia_ccp_events"},
                              {"launch", "mtia_runtime"}})) ==
        "pe_exe=compute dma_request=copy event_wait=none ");
  CHECK(classes_of(staggered({{"rcclGenericKernel.kd", "kernel"},
                              {"Cijk_A.kd", "kernel"},
                              {"__amd_rocclr_fillBuffer.kd", "kernel"},
                              {"Cijk_A.kd", "cuda_runtime"}})) ==
        "rcclGenericKernel.kd=communication Cijk_A.kd=compute __amd_rocclr_fillBuffer.kd=copy ");
  CHECK(classes_of(staggered({{"psum.7", "xla:all-reduce"},
                              {"all-reduce.1", "xla:async-start"},
                              {"while.2", "xla:while"}})) ==
        "psum.7=communication all-reduce.1=compute while.2=none ");
}

}  // namespace weft::analysis
