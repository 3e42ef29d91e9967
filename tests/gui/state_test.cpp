#include <doctest/doctest.h>

#include "gui/state/app.h"
#include "gui/state/hover.h"
#include "tests/profiler/timeline/sample_run.h"
#include "tests/support/files.h"

namespace weft::gui {
namespace {

View sample_view(int ranks, float height) {
  View view(std::make_shared<const Document>(test::sample_run(ranks)));
  view.set_height(height);
  return view;
}

void poll_until_loaded(App& app) {
  REQUIRE(app.loader()->ends_within(std::chrono::seconds(60)));
  app.poll();
}

}  // namespace

TEST_CASE("jumps in zoom can be undone") {
  View view = sample_view(1, 400);
  const timeline::Viewport whole = view.viewport();
  const analysis::Interval range = {test::kSampleEpochNs + 100, test::kSampleEpochNs + 300};
  view.zoom_to(range);
  CHECK(view.viewport().window() == range);
  view.fit();
  CHECK(view.viewport() == whole);
  view.go_back();
  CHECK(view.viewport().window() == range);
  view.go_back();
  view.go_back();
  CHECK(view.viewport() == whole);
}

TEST_CASE("panning and zooming never lose the run") {
  View view = sample_view(1, 400);
  view.pan(1e6);
  CHECK(view.viewport().window().start_ns < test::kSampleEpochNs + 1'000'000);
  view.zoom(1e-9, 0);
  CHECK(view.viewport().span_ns <= 2'000'000);
}

TEST_CASE("a rank opens and folds, and the scroll stays within the rows") {
  View view = sample_view(10, 200);
  REQUIRE(view.rows().size() == 10);
  view.toggle(view.rows()[3]);
  CHECK(view.rows().size() == 12);
  view.scroll(1e6);
  CHECK(view.scroll_y() == timeline::height_of(view.rows()) - 200);
  CHECK(view.scroll_y() > 0);
  view.toggle(view.rows()[3]);
  CHECK(view.rows().size() == 10);
  CHECK(view.scroll_y() == 0);  // Folded, the ranks shrink to fit.
}

TEST_CASE("hovering over a transfer tells how much of it is exposed") {
  const View view = sample_view(1, 400);
  const Hover hover = describe(view, {view.rows()[2], 1}).value();
  const std::map<std::string, std::string> facts(hover.facts.begin(), hover.facts.end());
  CHECK(hover.title == "pull");
  CHECK(facts.at("on") == "rank 0, transfer");
  CHECK(facts.at("duration") == "600 us");
  CHECK(facts.at("exposed") == "400 us");
}

TEST_CASE("the app lists stored runs, opens them, and survives a bad source") {
  const test::TempDir folder;
  App app(folder / "weft.db");
  CHECK(app.runs().empty());
  for (const int ranks : {1, 3}) {
    model::Run run = test::sample_run(ranks);
    source::save(run, app.store());
  }
  app.perform(Command::kRefresh);
  REQUIRE(app.runs().size() == 2);

  app.open("absent");
  poll_until_loaded(app);
  CHECK(app.error().find("absent") != std::string::npos);
  CHECK(app.view() == nullptr);

  app.open(app.runs()[0].name);
  poll_until_loaded(app);
  REQUIRE(app.view() != nullptr);
  CHECK(app.error().empty());
  CHECK(app.view()->document().run.ranks.size() == 3);
  CHECK(app.is_current(app.runs()[0]));

  app.open(app.runs()[1].name);
  app.perform(Command::kCancel);
  app.poll();
  CHECK(app.loader() == nullptr);
  CHECK(app.view() == nullptr);
  CHECK(app.error().empty());
}

}  // namespace weft::gui
