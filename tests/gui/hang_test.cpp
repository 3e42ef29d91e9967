#include <doctest/doctest.h>

#include "gui/state/app.h"
#include "tests/gui/driven_window.h"
#include "tests/profiler/timeline/hung_job.h"

namespace weft::gui {

TEST_CASE("dumps open as a hang, whose selection outlives a new layout") {
  const test::TempDir folder;
  test::write_hung_dumps(folder);
  App app(folder / "weft.db");
  app.open(folder / "dumps");
  app.session.finish_loading();
  CHECK(app.view() == nullptr);
  HangView* hang = app.session.hang();
  REQUIRE(hang != nullptr);
  const auto lay_out = [&](float width) {
    const auto measure = [](std::string_view text, auto) {
      return 6 * static_cast<float>(text.size());
    };
    return hang->lay_out({{0, 0, width, 0}, app.theme, measure}).items;
  };
  const auto items = lay_out(1200);
  const auto missed =
      std::ranges::find(items, "all_reduce #2: not called", &timeline::HangItem::title);
  REQUIRE(missed != items.end());
  hang->select(hang->item_at(missed->rect.left + 1, missed->rect.top + 1));
  lay_out(500);
  REQUIRE(hang->selected() != nullptr);
  CHECK(hang->selected()->title == missed->title);
  CHECK(hang->selected()->ranks == std::vector{2});
  app.cancel();
  CHECK(hang->selected() == nullptr);
}

TEST_CASE("a click in a hang's window selects a call, and Escape lets it go") {
  if (!test::DrivenWindow::is_possible()) return;
  const test::TempDir folder;
  test::write_hung_dumps(folder);
  const test::DrivenWindow window(folder, "dumps");
  CHECK(window.text("hang") == "Rank 2 stopped the job.");
  window.click("middle", 700, 250);
  window.await([&] { return window.text("hang_item").starts_with("all_reduce #2"); });
  window.xdotool("key Escape");
  window.await("hang_item", "");
}

}  // namespace weft::gui
