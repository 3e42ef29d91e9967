#include <doctest/doctest.h>

#include "gui/state/app.h"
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
  REQUIRE(app.session.loader()->is_done(std::chrono::seconds(60)));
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
  REQUIRE(view.stack().rows().size() == 10);
  view.stack().toggle(view.stack().rows()[3]);
  CHECK(view.stack().rows().size() == 12);
  view.stack().scroll(1e6);
  CHECK(view.stack().scroll_y() == timeline::height_of(view.stack().rows()) - 200);
  CHECK(view.stack().scroll_y() > 0);
  view.stack().toggle(view.stack().rows()[3]);
  CHECK(view.stack().rows().size() == 10);
  CHECK(view.stack().scroll_y() == 0);  // Folded, the ranks shrink to fit.
}

TEST_CASE("hovering over a transfer tells how much of it is exposed") {
  const View view = sample_view(1, 400);
  const Details hover = describe_hit(view, {view.stack().rows()[2], 1});
  const std::map<std::string, std::string> facts(hover.facts.begin(), hover.facts.end());
  CHECK(hover.title == "pull");
  CHECK(facts.at("on") == "rank 0, transfer");
  CHECK(facts.at("duration") == "600 us");
  CHECK(facts.at("exposed") == "400 us");
}

TEST_CASE("the app lists stored runs, opens them, and survives a bad source") {
  const test::TempDir folder;
  App app(folder / "weft.db");
  CHECK(app.runs.all.empty());
  for (const int ranks : {1, 3}) {
    model::Run run = test::sample_run(ranks);
    source::save(run, app.runs.store);
  }
  app.runs.refresh();
  REQUIRE(app.runs.all.size() == 2);

  app.open("absent");
  poll_until_loaded(app);
  CHECK(app.session.error().find("absent") != std::string::npos);
  CHECK(app.view() == nullptr);

  app.open(app.runs.all[0].name);
  poll_until_loaded(app);
  REQUIRE(app.view() != nullptr);
  CHECK(app.session.error().empty());
  CHECK(app.view()->document().run.ranks.size() == 3);
  CHECK(app.session.is_current(app.runs.all[0]));

  app.open(app.runs.all[1].name);
  app.cancel();
  app.poll();
  CHECK(app.session.loader() == nullptr);
  CHECK(app.view() == nullptr);
  CHECK(app.session.error().empty());
}

}  // namespace weft::gui
