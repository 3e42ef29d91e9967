#include <doctest/doctest.h>

#include "gui/state/app.h"
#include "profiler/source/source.h"
#include "tests/profiler/timeline/loader_run.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::gui {
namespace {

using analysis::EdgeKind;

// Each step of loader_run() has 11 events. These are of the second.
constexpr model::EventId kSecondLoader = 12;
constexpr model::EventId kSecondAllReduce = 20;
constexpr model::EventId kSecondSync = 21;

struct OpenLoaderRun {
  OpenLoaderRun() {
    model::Run run = test::loader_run();
    source::save(run, app.runs.store);
    app.runs.refresh();
    app.open("loader");
    session.finish_loading();
    view().set_height(300);
  }

  View& view() { return session.open_view(); }
  const Walk& walk_from(EventRef event) {
    view().select_event(event);
    session.ask_why(1);
    view().document().wait_for_replay();
    REQUIRE(session.inspector().why.walk() != nullptr);
    return *session.inspector().why.walk();
  }
  bool shows_host_of(std::size_t rank) {
    return view().stack().arrangement().details[rank] == timeline::Detail::kAll;
  }
  std::int64_t predict_ns() {
    session.finish_comparing();
    REQUIRE(session.what_if().outcome() != nullptr);
    return session.what_if().outcome()->predicted.times.mean_ns;
  }

  test::TempDir folder;
  App app{folder / "runs.db"};
  Session& session = app.session;
};

}  // namespace

TEST_CASE("a late all-reduce is walked back to the peer's data loader") {
  OpenLoaderRun open;
  const Walk& walk = open.walk_from({0, kSecondAllReduce});
  CHECK(walk.summary ==
        "It waited for rank 1. The source: the host of rank 1 was in the data loader for 6.00 ms.");
  REQUIRE(walk.lines.size() == 4);
  CHECK(walk.lines[0].edge == EdgeKind::kCollective);
  CHECK(walk.lines[0].is_observed);
  CHECK(walk.lines[0].text.ends_with("arrives last, 5.90 ms after rank 0"));
  CHECK(walk.lines[1].edge == EdgeKind::kStreamWait);
  CHECK_FALSE(walk.lines[1].is_observed);
  CHECK(walk.lines[1].events == 3);
  CHECK(walk.lines[1].time.length_ns() == 3'010'000);  // With the launch latency before them.
  CHECK(walk.lines[2].edge == EdgeKind::kLaunch);
  CHECK(walk.lines[3].longest.event == kSecondLoader);
  std::int64_t total_ns = 0;
  for (const WalkLine& line : walk.lines) {
    CHECK(line.longest.rank == 1);
    total_ns += line.time.length_ns();
  }
  CHECK(total_ns == 9'020'000);
}

TEST_CASE("a walk stays while its lines are stepped through, and another selection ends it") {
  OpenLoaderRun open;
  const std::size_t lines = open.walk_from({0, kSecondAllReduce}).lines.size();
  for (std::size_t i = 0; i < lines; ++i) open.session.ask_why(1);
  CHECK(open.view().selection().event == EventRef{1, kSecondLoader});
  CHECK(open.shows_host_of(1));
  CHECK(open.session.lit_path(open.view()).back().time.end_ns == test::kSampleEpochNs + 19'020'000);
  for (std::size_t i = 0; i < lines; ++i) open.session.ask_why(-1);
  CHECK(open.view().selection().event == EventRef{0, kSecondAllReduce});

  open.view().select_event({1, kSecondSync});
  const Walk* of_host = open.session.inspector().why.walk();
  REQUIRE(of_host != nullptr);
  CHECK(of_host->lines.front().edge == EdgeKind::kThreadOrder);
  CHECK(of_host->lines.front().time.length_ns() == 40'000);  // Four launch calls.
  open.view().clear_selection();
  CHECK(open.session.lit_path(open.view()).empty());
}

TEST_CASE("every event can be walked back from, with no gap between the lines") {
  OpenLoaderRun open;
  open.view().document().wait_for_replay();
  const Document& document = open.view().document();
  for (std::uint32_t rank = 0; rank < 2; ++rank) {
    for (model::EventId event = 0; event < document.run.ranks[rank].events.size(); ++event) {
      const Walk walk = walk_back(document, *document.replay(), {rank, event});
      CHECK_FALSE(walk.summary.empty());
      for (std::size_t i = 1; i < walk.lines.size(); ++i) {
        CHECK(walk.lines[i].time.end_ns == walk.lines[i - 1].time.start_ns);
      }
    }
  }
}

TEST_CASE("the path, its tables and the findings need no graph, and lead to the host's rows") {
  OpenLoaderRun open;
  Inspector& inspector = open.session.inspector();
  SUBCASE("a finding") {
    const std::vector<analysis::Finding>& findings = open.view().document().report()->findings;
    for (const std::size_t i : inspector.listed_findings()) CHECK_FALSE(findings[i].is_repeat);
    inspector.show_finding(inspector.listed_findings().at(0));
  }
  SUBCASE("a row of the path") {
    for (const PathTable which :
         {PathTable::kNames, PathTable::kKinds, PathTable::kRanks, PathTable::kSteps}) {
      open.view().clear_selection();
      inspector.path().choose(which);
      inspector.path().show_row(inspector.path().table().row_at(0));
      CHECK(open.view().span_of(open.view().selection().event.value()).length_ns() == 6'000'000);
    }
  }
  const EventRef shown = open.view().selection().event.value();
  CHECK(open.view().document().timeline.look_of(shown).name == test::kLoaderName);
  CHECK(shown.rank == 1);
  CHECK(open.shows_host_of(1));
  CHECK(open.view().span_of(shown).touches(open.view().viewport().window()));
  open.session.lights_path = true;
  CHECK_FALSE(open.session.lit_path(open.view()).empty());
  CHECK(open.view().document().replay() == nullptr);  // Only this call starts to build it.
}

TEST_CASE("a slider predicts the step, and shows that timeline under the traced one") {
  OpenLoaderRun open;
  Levers& levers = open.session.what_if().levers;
  levers.set({"data_loading", 0.5, "1"});
  CHECK(open.session.is_busy());
  CHECK(open.predict_ns() == 7'000'000);
  Comparison* comparison = open.session.comparison();
  REQUIRE(comparison != nullptr);
  CHECK(comparison->is_prediction());
  CHECK(open.session.view() == &open.view());
  CHECK(comparison->view(Side::kAfter).document().report()->step_ns == 7'000'000);

  open.view().zoom(3, 0.5);
  open.session.poll();
  const timeline::Viewport zoomed = open.view().viewport();
  for (const double factor : {0.6, 0.8, 1.2, 1.5}) {  // A drag, which does not wait.
    levers.set({"data_loading", factor, "1"});
    open.session.poll();
  }
  CHECK(open.predict_ns() == 13'000'000);
  CHECK(comparison->view(Side::kAfter).document().report()->step_ns == 13'000'000);
  CHECK(open.view().viewport() == zoomed);
  CHECK(comparison->view(Side::kAfter).viewport().span_ns == zoomed.span_ns);
  CHECK_FALSE(open.session.is_busy());

  levers.set({"data_loading", 0.1, "1"});
  open.session.poll();
  open.session.toggle_comparison();
  open.session.finish_comparing();
  CHECK(open.session.comparison() == nullptr);
  CHECK(open.session.what_if().outcome() == nullptr);
}

TEST_CASE("the last slider and the rank follow the selection only while they are unused") {
  OpenLoaderRun open;
  WhatIf& what_if = open.session.what_if();
  open.view().select_event({1, kSecondAllReduce - 2});
  what_if.follow_selection();
  what_if.levers.factors.back() = 0.5;
  what_if.levers.only_rank = true;
  open.view().select_event({0, kSecondLoader});
  what_if.follow_selection();
  CHECK(open.predict_ns() == 8'500'000);
  CHECK(open.session.what_if_command().starts_with(
      "weft whatif loader --scale '^gemm$=0.5@1' --db "));
}

TEST_CASE("a prediction for a rank that the run lacks says so, and shows nothing") {
  OpenLoaderRun open;
  open.session.what_if().levers.set({"compute", 0.5, "7"});
  open.session.finish_comparing();
  CHECK(open.session.what_if().error().find('7') != std::string::npos);
  CHECK(open.session.comparison() == nullptr);
}

TEST_CASE("a shell reads a copied command back as its words") {
  const std::string name = R"(it's $HOME `a` "b" <c>; *)";
  CHECK(test::run_shell(".", shell_line({"printf", "%s|", name, "", "a=0.5@1"})).out ==
        name + "||a=0.5@1|");
}

}  // namespace weft::gui
