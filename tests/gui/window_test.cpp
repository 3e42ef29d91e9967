#include <doctest/doctest.h>

#include <cmath>
#include <thread>

#include "gui/state/settings.h"
#include "profiler/source/source.h"
#include "tests/gui/driven_window.h"
#include "tests/profiler/timeline/loader_run.h"

namespace weft::gui {
namespace {

using test::DrivenWindow;

constexpr int kFirstStripY = 106;  // Below the heading, the minimap and the axis.

/// Two ranks, each with a gemm, a transfer that is mostly exposed, and later a second gemm.
void store_run_for_window(const test::TempDir& folder, const std::string& name) {
  model::Run run = test::sample_run(2);
  test::add_sample(run, 0, "late_gemm", "weft_compute", 1'000'000, 4'000'000);
  test::add_sample(run, 1, "long_pull", "weft_comm", 4'000'000, 6'000'000);
  run.name = name;
  source::save(run, folder / "weft.db");
}

}  // namespace

TEST_CASE("in a real window, --window is the time first in view") {
  if (!DrivenWindow::is_possible()) return;
  const test::TempDir folder;
  store_run_for_window(folder, "first");
  const DrivenWindow window(folder, "first --window 2ms:5.5ms");
  CHECK(window.number("start_ns") == 2'000'000);
  CHECK(window.number("span_ns") == 3'500'000);
}

TEST_CASE("in a real window, quick taps zoom, and a click and a drag select") {
  if (!DrivenWindow::is_possible()) return;
  const test::TempDir folder;
  store_run_for_window(folder, "first");
  int scale = 1;
  SUBCASE("at 1x") {}
  SUBCASE("at 2x") { scale = 2; }
  const DrivenWindow window(folder, "", scale);
  CHECK(window.text("run") == "first");
  CHECK(window.number("middle_right") == 1280);
  const std::int64_t whole_ns = window.number("span_ns");

  // GLFW takes two presses of a key in one millisecond for one. These still fall within a frame.
  window.xdotool("key --delay 4 w w w w w w w w s s t");
  window.await("dark", "true");  // The last key, so all have arrived.
  CHECK(static_cast<double>(whole_ns) / static_cast<double>(window.number("span_ns")) ==
        doctest::Approx(std::pow(1.4, 6)).epsilon(0.001));
  window.xdotool("key 0");
  window.await("span_ns", std::to_string(whole_ns));

  window.click("middle", 280, kFirstStripY);
  window.await("event", "gemm");
  CHECK(window.text("tab") == "Details");

  window.point_at("middle", 400, kFirstStripY);
  window.xdotool("mousedown 1");
  window.point_at("middle", 700, kFirstStripY);
  window.xdotool("mouseup 1 key f");
  window.await([&] { return window.number("span_ns") < whole_ns; });
  CHECK(window.number("range_ns") > whole_ns * 300 / 1040);  // The plot is under 1040 pixels wide.
  CHECK(window.number("range_ns") < whole_ns / 2);
  window.xdotool("key Escape");
  window.await("range_ns", "");

  window.xdotool("key 0");
  window.await("span_ns", std::to_string(whole_ns));
  window.xdotool("keydown ctrl click 4 keyup ctrl");
  window.await([&] { return window.number("span_ns") < whole_ns; });
}

TEST_CASE("in a real window, a finding is clicked, names are searched and runs are compared") {
  if (!DrivenWindow::is_possible()) return;
  const test::TempDir folder;
  store_run_for_window(folder, "first");
  store_run_for_window(folder, "second");
  const DrivenWindow window(folder, "second");
  const std::int64_t whole_ns = window.number("span_ns");

  window.click("page", 400, 24);
  window.await([&] { return window.number("span_ns") < whole_ns; });
  CHECK(window.number("start_ns") <= 4'000'000);  // All of long_pull is the evidence.
  CHECK(window.number("start_ns") + window.number("span_ns") >= 6'000'000);

  // "a", "t" and "e" are commands too, and must go to the search box alone.
  window.xdotool("type --delay 0 /late");
  window.await("search", "late");
  window.xdotool("key Return");
  window.await("event", "late_gemm");
  CHECK(window.text("dark") == "false");

  window.point_at("runs", 60, 76 + 8 + 47 + 20);
  window.xdotool("click 3 key Escape t");
  window.await("dark", "true");
  CHECK(window.text("event") == "late_gemm");  // Esc closed the menu, and did no more.
  window.xdotool("click 3 mousemove_relative 30 16 click 1");
  window.await("compared_with", "first");
  window.await("busy", "false");
  CHECK(window.text("tab") == "Differences");
  window.xdotool("key c");
  window.await("compared_with", "");
}

TEST_CASE("in a real window, the path is lit, an event is walked back from and a slider dragged") {
  if (!DrivenWindow::is_possible()) return;
  const test::TempDir folder;
  model::Run run = test::loader_run();
  source::save(run, folder / "weft.db");
  const DrivenWindow window(folder, "loader --tab path");
  window.click("page", 300, 62);
  window.await("event", test::kLoaderName);
  CHECK(window.text("path") == "true");
  window.xdotool("key p");
  window.await("path", "false");

  window.xdotool("type --delay 0 /nccl");
  window.await("search", "nccl");
  window.xdotool("key Return");
  window.await("event", "ncclDevKernel_AllReduce_Sum_f32");
  window.xdotool("key y");
  window.await([&] { return window.text("why").starts_with("It waited for rank 1."); });
  window.xdotool("key y y");
  window.await("event", "gemm");

  window.xdotool("key Tab Tab");
  window.await("tab", "What-if");
  window.point_at("page", 238, 97);
  window.xdotool("mousedown 1");
  window.point_at("page", 20, 97);
  window.await("what_if", "weft whatif loader --scale data_loading=0");
  window.await("predicted_ns", "4000000");  // While the button is still down.
  window.await("compared_with", "loader");
  window.xdotool("mouseup 1 key c");
  window.await("compared_with", "");
  CHECK(window.text("predicted_ns").empty());
}

TEST_CASE("in a real window, a click on a rank's bar zooms to its time") {
  if (!DrivenWindow::is_possible()) return;
  const test::TempDir folder;
  store_run_for_window(folder, "first");
  const DrivenWindow window(folder, "first --tab plots");
  window.click("page", 900, 60);
  window.await("span_ns", "1250000");  // Rank 0's millisecond, and an eighth on either side.
}

TEST_CASE("in a real window, a view is exported, opened as a file and remembered") {
  if (!DrivenWindow::is_possible()) return;
  const test::TempDir folder;
  store_run_for_window(folder, "first");
  {
    const DrivenWindow window(folder, "");
    window.xdotool("key ctrl+e ctrl+a type --delay 0 out.txt");
    window.xdotool("key Return");
    window.await([&] { return window.text("dialog_error").find(".svg") != std::string::npos; });
    window.xdotool("key ctrl+a type --delay 0 out.json");
    window.xdotool("key Return");
    window.await([&] { return window.text("message").starts_with("Wrote "); });
    CHECK(test::read_file(folder / "out.json").find("long_pull") != std::string::npos);

    window.xdotool("key ctrl+o type --delay 0 out.json");
    window.xdotool("key Return");
    window.await("run", "out");
    window.xdotool("search --name 'out.json - weft'");

    window.point_at("page", 600, -28);
    window.xdotool("mousedown 1 mousemove 840 302 mouseup 1 key r t");
    window.await("dark", "true");
    CHECK(window.number("middle_bottom") == 300);
  }
  const DrivenWindow again(folder, "");
  CHECK(again.text("dark") == "true");
  CHECK(again.number("middle_left") == 0);
  CHECK(again.number("middle_bottom") == 300);
  CHECK(read_settings(folder / "weft/viewer.conf").recent ==
        std::vector{canonical(folder / "out.json").string()});
}

TEST_CASE("a real window that is left alone stops drawing") {
  if (!DrivenWindow::is_possible()) return;
  const test::TempDir folder;
  store_run_for_window(folder, "first");
  const DrivenWindow window(folder, "");
  window.xdotool("key question");
  window.await("dialog", "help");
  window.await([&] {
    const std::int64_t frames = window.number("frames");
    std::this_thread::sleep_for(std::chrono::seconds(1));  // Idleness takes time to observe.
    return window.number("frames") == frames;
  });
  window.xdotool("key Escape");
  window.await("dialog", "none");
}

}  // namespace weft::gui
