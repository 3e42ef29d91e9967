#include "profiler/export/html.h"

#include <doctest/doctest.h>

#include <set>
#include <sstream>

#include "profiler/export/html_markup.h"
#include "tests/profiler/tables/sample_results.h"

namespace weft::writers {
namespace {

std::string page_of(const model::Run& run) {
  std::ostringstream out;
  write_html(run, {}, out);
  return out.str();
}

bool page_says(const std::string& page, std::string_view part) {
  return page.find(part) != std::string::npos;
}

std::set<std::string> tags_of(const std::string& page) {
  std::set<std::string> tags;
  for (std::size_t at = page.find('<'); at != std::string::npos; at = page.find('<', at + 1)) {
    const std::size_t start = at + (page[at + 1] == '/' ? 2 : 1);
    tags.insert(page.substr(start, page.find_first_of(" >\n", start) - start));
  }
  return tags;
}

}  // namespace

TEST_CASE("the page has the run's figures and labels, and refers to nothing outside it") {
  model::Run run = test::sample_run(2);
  run.attributes[model::attribute::kPacedLink] = "500 MB/s";
  run.attributes[model::attribute::kSimulatedGpu] = "stand-in";
  run.warn("cut_off", "the file ends early", 3);
  const std::string page = page_of(run);
  for (const char* part : {"paced link: 500 MB/s", "simulated GPU", "the file ends early",
                           "3 times", "exposed communication (40%)", "<b>33%</b>", "rank 1"}) {
    CHECK_MESSAGE(page_says(page, part), part);
  }
  for (const char* part : {"://", "src=", "href=", "@import", "<script"}) {
    CHECK_MESSAGE(!page_says(page, part), part);
  }
}

TEST_CASE_FIXTURE(test::SampleResults, "every column of every table appears on the page") {
  for (const tables::NamedTable& named : tables::report_tables()) {
    const tables::Table table = named.make(results());
    const std::string markup = html::table(table, 1);
    for (const tables::Column& column : table.in(tables::kPage).columns) {
      if (column.value(0) == tables::Value()) continue;
      INFO(named.name, ".", column.name);
      CHECK(page_says(markup, html::text(column.description) + "\">" + column.title + "<"));
      CHECK(page_says(markup, ">" + html::text(column.text(0)) + "<"));
    }
  }
}

TEST_CASE("markup in a trace's names stays text on the page") {
  const std::string name = "x\" onclick=\"y'</title></svg><script>z</script><!--&lt;\x1b\xff";
  model::Run run = test::sample_run(2);
  run.name = run.kind = run.attributes[model::attribute::kPacedLink] = name;
  run.attributes[model::attribute::kBench] =
      R"({"results":[{"op":"<u>","dtype":"<u>","backend":"<u>","gpu":"<u>","bytes":8,"time_us":1},)"
      R"({"op":"<u>","dtype":"<u>","bytes":16,"time_us":2}]})";
  run.warn({name, 1, name});
  run.ranks.back().tracks[0].thread_name = name;
  test::add_sample(run, 0, name, "weft_compute", 1'000'000, 9'000'000);
  test::add_sample(run, 1, name, "weft_comm", 9'000'000, 19'000'000);
  const std::string page = page_of(run);
  CHECK(page_says(page, "&#60;script&#62;z"));
  CHECK(page_says(page, "&#38;lt;"));
  CHECK(!page_says(page, "title=\"x\""));
  CHECK(page.find_first_of("\x1b\xff") == std::string::npos);
  for (const char* tag : {"script", "u", "!--&lt;"})
    CHECK_MESSAGE(!tags_of(page).contains(tag), tag);
}

TEST_CASE("the page of 1,024 ranks is small, and shows the one that stands out") {
  model::Run run = test::sample_run(1024);
  std::swap(run.ranks[777], run.ranks.back());
  test::add_sample(run, 1, "pull", "weft_comm", 1'000'000, 3'000'000);
  std::swap(run.ranks[777], run.ranks.back());
  const std::string page = page_of(run);
  CHECK(page.size() < 300'000);
  CHECK(page_says(page, ">rank 777</text>"));
  CHECK(page_says(page, "<title>rank 777: 2.40 ms exposed of 3.00 ms"));
}

TEST_CASE("the page stays small when every pixel differs") {
  model::Run run = test::sample_run(0);
  for (int rank = 0; rank < 12; ++rank) {
    run.ranks.push_back({.number = rank, .tracks = {{"1", "1"}, {"1", "2"}}});
    for (std::int64_t i = 0; i < 2000; ++i) {
      const std::int64_t start = i * 1000;
      test::add_sample(run, 0, "gemm", "weft_compute", start, start + 1 + i * i * 37 % 997);
      test::add_sample(run, 1, "pull", "weft_comm", start, start + 1 + i * i * 91 % 991);
    }
  }
  CHECK(page_of(run).size() < 2'000'000);
}

TEST_CASE("a sweep with no trace is a page of bandwidths") {
  const model::Run run = {
      .name = "sweep",
      .attributes = {{model::attribute::kBench,
                      R"({"results":[{"bytes":1024,"time_us":2,"busbw_gbps":0.5},)"
                      R"({"bytes":4096,"time_us":4,"busbw_gbps":1}]})"}}};
  const std::string page = page_of(run);
  // The plot spans x 70 to 524 and y 252 to 30, and the line goes from half its height to all.
  CHECK(page_says(page, R"(<path d="M70 141L524 30")"));
  CHECK(page_says(page, "4 KiB"));
  CHECK(!page_says(page, "Findings"));
}

}  // namespace weft::writers
