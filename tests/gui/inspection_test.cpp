#include <doctest/doctest.h>

#include <map>

#include "gui/state/session/inspector.h"
#include "tests/gui/job_run.h"

namespace weft::gui {
namespace {

using test::kSampleEpochNs;

View inspected_view(model::Run run) {
  View view(std::make_shared<const Document>(std::move(run)));
  view.set_height(400);
  return view;
}

std::map<std::string, std::string> by_name(const Facts& facts) {
  return {facts.begin(), facts.end()};
}

std::vector<std::string> cells(const SortedTable& table, std::string_view title) {
  std::vector<std::string> texts;
  for (const tables::Column& column : table.columns()) {
    for (std::size_t place = 0; column.title == title && place < table.size(); ++place) {
      texts.push_back(column.text(table.row_at(place)));
    }
  }
  return texts;
}

using Texts = std::vector<std::string>;

}  // namespace

TEST_CASE("a table sorts by value, keeps ties in order, and puts unknowns last either way") {
  const std::vector<std::optional<double>> ns = {2000, std::nullopt, 900, 2000};
  tables::Table declared;
  const auto times = rows_of(declared, ns);
  row_numbers(declared).add({"name", tables::Unit::kWord, "A letter"},
                            [](std::size_t row) { return std::string(1, "badc"[row]); });
  times.add({"time_ns", tables::Unit::kNs, "Its time"}, std::identity());
  SortedTable table(declared);
  table.sort(1, false);
  CHECK(cells(table, "Name") == Texts{"d", "b", "c", "a"});
  table.sort(1, true);
  CHECK(cells(table, "Name") == Texts{"b", "c", "d", "a"});
  CHECK(table.place_of(2) == 2);
  table.sort(0, false);
  CHECK(table.text().starts_with("Name\tTime\na\t-\nb\t"));
}

TEST_CASE("search walks its matches in time over all ranks, and wraps around") {
  View view = inspected_view(test::job_run({.steps = 2}));
  Search search;
  search.type(view, "ALLREDUCE");
  CHECK(search.status() == "4 matches");
  CHECK(!view.matches().empty());
  std::vector<std::int64_t> starts_us;
  for (int i = 0; i < 5; ++i) {
    search.step(view, 1);
    starts_us.push_back((view.span_of(view.selection().event.value()).start_ns - kSampleEpochNs) /
                        1000);
  }
  CHECK(starts_us == std::vector<std::int64_t>{100, 400, 1100, 1400, 100});
  search.step(view, -1);
  CHECK(search.status() == "4 of 4");

  search.type(view, "absent");
  search.step(view, 1);
  CHECK(search.status() == "no match");
  search.type(view, "");
  CHECK(search.status().empty());
  CHECK(view.matches().empty());
}

TEST_CASE("a collective's details give its size, its bandwidth, each wait and the late rank") {
  View view = inspected_view(test::job_run({}));
  Inspector inspector(view);
  REQUIRE(inspector.collectives().size() == 3);
  inspector.show_collective(1);
  CHECK(view.selection().collective == 1);
  CHECK(view.viewport().window().start_ns > kSampleEpochNs + 600'000);

  const Details& details = inspector.details();
  CHECK(details.title == "all_reduce");
  CHECK(details.summary == "Rank 1 arrived last, 300 us after the first.");
  CHECK(by_name(details.facts).at("size") == "1 MiB of float32");
  CHECK(by_name(details.facts).at("bandwidth") == "5.24 GB/s, bus 5.24 GB/s");  // In 200 us.
  CHECK(cells(details.table, "Wait") == Texts{"0 ns", "300 us"});
  CHECK(details.text().find("size\t1 MiB") != std::string::npos);

  inspector.show_details_row(0);
  CHECK(view.selection().event.value().rank == 0);
  CHECK(view.selection().collective == 1);
}

TEST_CASE("an event's args keep their digits and cannot break a line") {
  model::Run run = test::sample_run();
  const model::EventId event = run.ranks[0].events.append(
      {run.labels.intern("copy", "weft_copy"), 0, kSampleEpochNs, 1000},
      R"({"bytes":4096,"id":18446744073709551617,"note":"a\nb","dims":[[1,2]]})");
  View view = inspected_view(std::move(run));
  view.select_event({0, event});
  const Details details = describe_selection(view);
  const auto args = by_name(details.args);
  CHECK(args.at("id") == "18446744073709551617");
  CHECK(args.at("dims") == "[[1,2]]");
  CHECK(args.at("note").find('\n') == std::string::npos);
  CHECK(by_name(details.facts).at("bandwidth") == "4.1 GB/s");
}

TEST_CASE("a range counts only what lies in it, and gets its kernels when the drag ends") {
  View view = inspected_view(test::sample_run(2));
  Inspector inspector(view);
  view.select_range({kSampleEpochNs + 300'000, kSampleEpochNs + 800'000});
  CHECK(inspector.details(true).table.size() == 0);
  const Details& details = inspector.details();
  const auto facts = by_name(details.facts);
  CHECK(facts.at("compute") == "300 us (60% of the range)");
  CHECK(facts.at("exposed") == "200 us (40% of the range)");
  CHECK(facts.at("overlap") == "50% of communication");
  CHECK(cells(details.table, "Kernel") == Texts{"pull", "gemm"});
  CHECK(cells(details.table, "Total") == Texts{"800 us", "600 us"});
  CHECK(cells(details.table, "Exposed") == Texts{"400 us", "-"});
}

TEST_CASE("a kernel's row selects its longest call, and a selection finds its row") {
  View view = inspected_view(test::job_run({}));
  Inspector inspector(view);
  const SortedTable& table = inspector.kernels();
  REQUIRE(cells(table, "Total") == Texts{"2.10 ms", "1.50 ms"});
  inspector.show_kernel(table.row_at(1));
  CHECK(view.span_of(view.selection().event.value()).length_ns() == 400'000);
  CHECK(inspector.search.count() == 6);
  CHECK(inspector.selected_kernel() == table.row_at(1));
}

TEST_CASE("kernels that differ only in their template arguments read differently") {
  model::Run run = test::sample_run();
  test::add_sample(run, 0, "void at::each<4, at::native::Add<float>>(int)", "weft_compute", 0, 2);
  test::add_sample(run, 0, "void at::each<4, at::native::Mul<float>>(int)", "weft_compute", 2, 3);
  View view = inspected_view(std::move(run));
  const Texts names = cells(Inspector(view).kernels(), "Kernel");
  CHECK(names.at(2).starts_with("at::each<4, Add<float>>"));
  CHECK(names.at(3).starts_with("at::each<4, Mul<float>>"));
}

TEST_CASE("a click on a finding brings its evidence into view") {
  View view = inspected_view(test::job_run({.steps = 9}));
  Inspector inspector(view);
  const std::vector<analysis::Finding>& findings = view.document().report()->findings;
  const double whole_ns = view.viewport().span_ns;
  for (const std::size_t i : inspector.listed_findings()) {
    inspector.show_finding(i);
    CHECK(view.viewport().span_ns < whole_ns / 2);
    const Selection& shown = view.selection();  // A gap has no event, and is shown as a range.
    CHECK(shown.event.has_value() == !findings[i].evidence.empty());
    CHECK((shown.event ? view.span_of(*shown.event) : shown.range.value())
              .touches(view.viewport().window()));
  }
  const auto late =
      std::ranges::find(findings, analysis::kLateRankFinding, &analysis::Finding::kind);
  REQUIRE(late != findings.end());
  inspector.show_finding(late - findings.begin());
  CHECK(view.selection().event.value().rank == 1);
}

TEST_CASE("the breakdown turns through the steps and back to the whole run") {
  View view = inspected_view(test::job_run({}));
  Inspector inspector(view);
  using Parts = std::array<std::int64_t, 5>;
  const auto parts_of = [&](std::size_t rank) {
    const analysis::Breakdown time = inspector.breakdown().at(rank).time;
    return Parts{time.compute_only_ns, time.overlapped_ns, time.exposed_comm_ns, time.copy_ns,
                 time.idle_ns};
  };
  inspector.turn_plotted_step(-1);
  CHECK(inspector.plotted_step() == 2);
  CHECK(parts_of(0) == Parts{100'000, 0, 500'000, 0, 0});
  inspector.turn_plotted_step(1);
  CHECK(parts_of(1) == Parts{1'200'000, 0, 600'000, 0, 800'000});
}

}  // namespace weft::gui
