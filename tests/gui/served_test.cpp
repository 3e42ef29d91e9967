#include <doctest/doctest.h>

#include <thread>

#include "gui/serve/send_window.h"
#include "gui/state/app.h"
#include "gui/state/input.h"
#include "tests/profiler/timeline/sample_run.h"
#include "tests/support/files.h"

namespace weft::gui {
namespace {

/// A store of one run, which a served App has open, beside a trace that it was not started with.
struct ServedApp {
  ServedApp() {
    model::Run run = test::sample_run();
    source::save(run, folder / "weft.db");
    folder.write("other.json", R"([{"ph":"X","name":"a","pid":0,"tid":0,"ts":0,"dur":1}])");
    app.runs.refresh();
    app.open("sample");
    app.session.finish_loading();
  }

  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  }

  test::TempDir folder;
  SharedRuns shared{folder / "weft.db", {}, {}};
  App app{folder / "weft.db", &shared};
};

}  // namespace

TEST_CASE_FIXTURE(ServedApp, "a served page does no dialog's work that reaches the machine") {
  for (const Dialog dialog :
       {Dialog::kOpen, Dialog::kBenchmark, Dialog::kRename, Dialog::kRemove}) {
    CAPTURE(static_cast<int>(dialog));
    app.message = {};
    show_dialog(app, dialog, "sample");
    CHECK(app.dialogs.shown == Dialog::kNone);
    CHECK(app.message.text == kOnlyShowsRuns);
    app.dialogs = {.shown = dialog, .run = "sample", .new_name = "renamed"};
    confirm_dialog(app);
    CHECK(app.dialogs.error == kOnlyShowsRuns);
    app.cancel();
  }
  app.jobs.run_demo();
  CHECK(app.message.text == kOnlyShowsRuns);
  CHECK_THROWS_WITH(app.jobs.start_command("", {"list"}), kOnlyShowsRuns);
  CHECK_THROWS_WITH(app.jobs.start_writing("", [] { return ""; }), kOnlyShowsRuns);
  CHECK_FALSE(app.is_busy());
  CHECK(source::list(app.runs.store).at(0).name == "sample");
}

TEST_CASE_FIXTURE(ServedApp, "a served page reads no file that the command line did not name") {
  const std::string trace = folder / "other.json";
  const doctest::Contains refusal("only the stored runs");
  app.session.compare_with(trace);
  CHECK_THROWS_WITH(app.session.finish_comparing(), refusal);
  app.open_dropped({trace});
  CHECK_THROWS_WITH(app.session.finish_loading(), refusal);
  CHECK(SharedRuns(app.runs.store, {}, {trace}).load(trace)->result()->run.event_count() == 1);

  model::Run named_like_it = test::sample_run(3);
  named_like_it.name = trace;
  source::save(named_like_it, app.runs.store);
  CHECK(shared.load(trace)->result()->run.ranks.size() == 3);
}

TEST_CASE_FIXTURE(ServedApp, "served pages share a run, which goes with the last of them") {
  App other(app.runs.store, &shared);
  other.open("sample");
  other.session.finish_loading();
  CHECK(&other.view()->document() == &app.view()->document());
  const std::weak_ptr<const Document> document = app.view()->shared_document();
  app.session.close();
  CHECK_FALSE(document.expired());
  other.session.close();
  CHECK(document.expired());
}

TEST_CASE_FIXTURE(ServedApp, "a served export goes to no file, and ends with its page") {
  const std::ptrdiff_t files = file_count();
  show_dialog(app, Dialog::kExport);
  app.dialogs.export_form.file = folder / "a.csv";
  confirm_dialog(app);
  REQUIRE(app.jobs.download() != nullptr);
  CHECK(app.jobs.download()->name == "a.csv");
  app.jobs.cancel_download();
  for (; app.is_busy(); app.poll()) std::this_thread::yield();
  CHECK(app.message.is_error);
  CHECK(file_count() == files);

  app.jobs.start_download("endless.csv", [](std::ostream& out) {
    while (out) out << std::string(4096, 'a');
  });
}

TEST_CASE("fewer frames are under way while they wait behind each other") {
  using std::chrono::milliseconds;
  // Sends whenever it may, over a link with a round trip of 50 ms that takes `each` for a frame.
  const auto frames_and_delay = [](milliseconds each) {
    serve::SendWindow window;
    serve::SendWindow::Clock::time_point now;
    auto free_at = now;
    std::deque<std::pair<decltype(now), decltype(now)>> sent_and_due;
    window.note_sent(now);
    window.note_received(now += milliseconds(50));
    int frames = 0;
    milliseconds delay{};
    for (const auto end = now + std::chrono::seconds(10); now < end; ++frames) {
      for (; window.has_room(); window.note_sent(now)) {
        free_at = std::max(free_at, now) + each;
        sent_and_due.emplace_back(now, free_at + milliseconds(50));
      }
      window.note_received(now = sent_and_due.front().second);
      delay = duration_cast<milliseconds>(now - sent_and_due.front().first);
      sent_and_due.pop_front();
    }
    return std::pair(frames, delay.count());
  };
  CHECK(frames_and_delay(milliseconds(5)).first >= 600);
  for (const int each_ms : {20, 40, 60}) {  // The link can carry 15 frames a second of each.
    const auto [frames, delay_ms] = frames_and_delay(milliseconds(each_ms));
    CHECK(frames >= 150);
    CHECK(delay_ms <= 120);
  }
  CHECK(frames_and_delay(milliseconds(200)).second == 250);
}

}  // namespace weft::gui
