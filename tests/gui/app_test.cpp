#include <doctest/doctest.h>

#include <thread>

#include "gui/state/input.h"
#include "gui/state/places.h"
#include "tests/profiler/timeline/sample_run.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::gui {
namespace {

void poll_until_idle(App& app) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  for (app.poll(); app.is_busy(); app.poll()) {
    if (std::chrono::steady_clock::now() > deadline) FAIL("The app stays busy.");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

/// A store of the runs "run10", "Other" and "run9", with the last one open.
struct StockedApp {
  StockedApp() {
    for (const auto& [name, ranks] : {std::pair("run10", 1), {"Other", 3}, {"run9", 2}}) {
      model::Run run = test::sample_run(ranks);
      run.name = name;
      source::save(run, app.runs.store);
    }
    app.jobs.weft_program = test::build_dir() / "bin/weft";
    app.runs.refresh();
    app.open("run9");
    app.session.finish_loading();
  }

  std::string listed() const {
    std::string names;
    for (const auto* run : app.runs.shown()) names += run->name + " ";
    return names;
  }

  void confirm_and_wait() {
    confirm_dialog(app);
    poll_until_idle(app);
  }

  test::TempDir folder;
  App app{folder / "weft.db"};
};

}  // namespace

TEST_CASE_FIXTURE(StockedApp, "the run browser sorts and filters") {
  CHECK(listed() == "run9 Other run10 ");
  app.runs.order = RunOrder::kRanks;
  CHECK(listed() == "Other run9 run10 ");
  app.runs.filter = "TEST run";
  app.runs.order = RunOrder::kName;
  CHECK(listed() == "run9 run10 ");
  app.runs.order = RunOrder::kOldest;
  CHECK(listed() == "run10 run9 ");
}

TEST_CASE_FIXTURE(StockedApp,
                  "a run is renamed unless the name is taken, and removed if confirmed") {
  show_dialog(app, Dialog::kRename, "run9");
  app.dialogs.new_name = "Other";
  confirm_and_wait();
  CHECK(app.dialogs.shown == Dialog::kRename);
  CHECK(app.dialogs.error.find("Other") != std::string::npos);
  app.dialogs.new_name = "best";
  confirm_and_wait();
  CHECK(listed() == "best Other run10 ");
  REQUIRE(app.view() != nullptr);
  CHECK(app.view()->document().run.name == "best");

  show_dialog(app, Dialog::kRemove, "Other");
  app.cancel();
  show_dialog(app, Dialog::kRemove, "best");
  confirm_and_wait();
  CHECK(listed() == "Other run10 ");
  CHECK(app.view() == nullptr);
}

TEST_CASE_FIXTURE(StockedApp, "every format exports, and holds the time in view or the whole run") {
  app.view()->zoom_to({test::kSampleEpochNs, test::kSampleEpochNs + 300'000});
  app.dialogs.export_form.file = folder / "any.svg";
  const auto export_as = [&](const char* suffix) {
    show_dialog(app, Dialog::kExport);
    app.dialogs.export_form.set_suffix(suffix);
    confirm_and_wait();
    return test::read_file(folder / (std::string("run9") + suffix));
  };
  for (const char* suffix : {".svg", ".png", ".html", ".pftrace", ".json", ".json.gz", ".csv"}) {
    CHECK_FALSE(export_as(suffix).empty());
    CHECK(app.dialogs.export_form.suffix() == suffix);
  }
  CHECK(app.dialogs.export_form.replaces_a_file());
  CHECK(export_as(".csv").find("gemm") != std::string::npos);
  CHECK(export_as(".csv").find("pull") == std::string::npos);
  app.dialogs.export_form.whole_run = true;
  CHECK(export_as(".csv").find("pull") != std::string::npos);
}

TEST_CASE_FIXTURE(StockedApp,
                  "a benchmark's timeline opens, and a refused one returns to its form") {
  app.dialogs.bench_form = {.shape = "64,64", .name = "mine"};
  show_dialog(app, Dialog::kBenchmark);
  confirm_and_wait();
  CHECK(app.dialogs.shown == Dialog::kBenchmark);
  CHECK(app.dialogs.error.find("--shape") != std::string::npos);
  CHECK(app.session.source() == "run9");

  app.dialogs.bench_form.shape = "64,64,64";
  confirm_and_wait();
  REQUIRE_MESSAGE(app.session.source() == "mine", app.message.text);
  CHECK(app.view()->document().run.ranks.size() == 2);
  CHECK(app.view()->document().run.event_count() > 0);
}

TEST_CASE_FIXTURE(StockedApp, "the demo can be stopped, and a missing weft is reported") {
  app.jobs.run_demo();
  REQUIRE(app.jobs.has_command());
  app.jobs.stop_command();
  CHECK_FALSE(app.is_busy());
  app.jobs.weft_program = folder / "absent";
  app.jobs.run_demo();
  CHECK(app.message.is_error);
  CHECK(app.message.text.find("absent") != std::string::npos);
}

TEST_CASE("the benchmark form offers the ops that weft has") {
  const std::string help =
      test::run_shell(".", "weft bench --help | sed -n '/OP REQUIRED/,/^$/p'").out;
  for (const model::Op op : kBenchOps) {
    CHECK(help.find(std::string(" ") + op_name(op)) != std::string::npos);
  }
  CHECK(std::count(help.begin(), help.end(), ',') + 1 == std::ssize(kBenchOps));
}

TEST_CASE_FIXTURE(StockedApp, "dropped traces open and become recent, and broken ones do not") {
  const std::string trace = R"([{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":2}])";
  const auto first = folder.write("job/rank0.json", trace);
  const auto second = folder.write("job/rank1.json", trace);
  const auto drop = [&](const std::vector<std::filesystem::path>& paths) {
    app.open_dropped(paths);
    poll_until_idle(app);
  };
  drop({first});
  drop({first, second});
  REQUIRE(app.view() != nullptr);
  CHECK(app.view()->document().run.ranks.size() == 2);
  drop({first, folder.write("notes.txt", "no trace")});
  CHECK(app.message.is_error);
  drop({folder / "notes.txt"});
  CHECK(app.session.error().find("notes.txt") != std::string::npos);
  CHECK(app.settings.recent ==
        std::vector{canonical(folder / "job").string(), canonical(first).string()});
}

TEST_CASE("the file browser lists folders first, and keeps its place after a bad path") {
  const test::TempDir folder;
  for (const char* name : {"a10.json", "a9.json", ".hidden", "z/inner"})
    folder.write(name, "12345");
  FileBrowser browser;
  browser.enter(folder.path());
  browser.enter(folder / "absent");
  CHECK(browser.problem().find("absent") != std::string::npos);
  REQUIRE(browser.entries().size() == 3);
  CHECK(browser.entries()[0].is_folder);
  CHECK(browser.entries()[1].path.filename() == "a9.json");
  CHECK(browser.entries()[1].bytes == 5);
  CHECK(browser.choose() == browser.folder());
  browser.typed = "z/inner";
  CHECK(browser.choose() == browser.folder() / "z/inner");
  browser.typed = "z/other";
  CHECK_FALSE(browser.choose());
}

TEST_CASE("settings come back as saved, and nonsense leaves the defaults") {
  const test::TempDir folder;
  const Settings saved = {true, false, false, 300, 0.5F, {800, 600}, {"/a b=c", "/d"}};
  write_settings(saved, folder / "new/viewer.conf");
  CHECK(read_settings(folder / "new/viewer.conf") == saved);
  CHECK(read_settings(folder / "absent") == Settings());
  CHECK(read_settings(folder.write("bad", "dark=7\nruns_width=nan\nwindow_width=-4\n\xff\nx=1")) ==
        Settings());
}

TEST_CASE_FIXTURE(StockedApp, "dragged edges leave every panel some room") {
  for (const float to : {-5000.0F, 5000.0F}) {
    drag_runs_edge(app, place_panels(app, 1280, 720), to);
    drag_dock_edge(app, place_panels(app, 1280, 720), to);
    for (const auto& [width, height] : {std::pair(640.0F, 360.0F), {1280.0F, 720.0F}}) {
      const Places places = place_panels(app, width, height);
      for (const timeline::Rect& area : {places.runs, places.middle, places.page}) {
        CHECK(area.width() > 150);
        CHECK(area.height() > 50);
      }
    }
  }
}

TEST_CASE_FIXTURE(StockedApp,
                  "zoom keys go by place and others by letter, and typing keeps its letters") {
  const auto press = [&](const KeyPress& key, bool is_typing) {
    const Command command = command_for(app, key, is_typing);
    if (command != nullptr) command(app);
    return command != nullptr;
  };
  const KeyPress french_w_place = {letter_key('Z'), letter_key('W')};
  const double span_ns = app.view()->viewport().span_ns;
  CHECK(press(french_w_place, false));
  CHECK(app.view()->viewport().span_ns == doctest::Approx(span_ns / 1.4));
  CHECK_FALSE(press(french_w_place, true));
  CHECK_FALSE(press({letter_key('A'), letter_key('A'), true}, true));

  CHECK(press({letter_key('O'), letter_key('S'), true}, true));
  CHECK(app.dialogs.shown == Dialog::kOpen);
  CHECK_FALSE(press(french_w_place, false));  // A dialog keeps the keys from the timeline.
  CHECK(press({Key::kEscape}, true));
  CHECK(app.dialogs.shown == Dialog::kNone);

  app.session.close();
  CHECK_FALSE(press(french_w_place, false));
  CHECK(press({letter_key('T')}, false));
  CHECK(app.settings.dark);
}

}  // namespace weft::gui
