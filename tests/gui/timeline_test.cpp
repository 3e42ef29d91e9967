#include <doctest/doctest.h>

#include <algorithm>

#include "gui/state/session/details.h"
#include "gui/state/session/view.h"
#include "profiler/export/picture.h"
#include "profiler/timeline/layout/axis.h"
#include "profiler/timeline/layout/minimap.h"
#include "profiler/timeline/layout/overlay.h"
#include "tests/profiler/analysis/collectives/job.h"
#include "tests/profiler/timeline/sample_run.h"

namespace weft::gui {
namespace {

using analysis::BuiltJob;
using analysis::kUs;
using timeline::Box;
using timeline::Scene;

/// Five steps of 1000 us. Ranks compute for 200 us, the last for 700, and all reduce until 900.
/// Each rank's events 0 to 4 are a step, a launch, its GEMM, a launch and its all-reduce.
model::Run run_with_straggler(int ranks) {
  BuiltJob job(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    const std::int64_t busy_us = rank + 1 == ranks ? 700 : 200;
    for (std::int64_t at = 0; at < 5000; at += 1000) {
      job.add(rank, fmt::format("ProfilerStep#{}", at / 1000), "user_annotation", BuiltJob::kHost,
              {at - 50, at + 950});
      job.launch(rank, at - 20, "gemm", {at, at + busy_us}, BuiltJob::kCompute);
      job.launch(rank, at + busy_us - 10, "ncclDevKernel_AllReduce_Sum_f32",
                 {at + busy_us, at + 900});
    }
  }
  return std::move(job.run);
}

model::Run run_with_skewed_clock() {
  model::Run run = run_with_straggler(2);
  run.ranks[0].attributes["host"] = "a";
  run.ranks[1].attributes["host"] = "b";
  analysis::shift_clock(run.ranks[1], 60'000 * kUs);
  return run;
}

/// A view whose plot is 1000 pixels wide and starts at x = 0.
struct Screen {
  explicit Screen(model::Run run, float rows_height = 600)
      : view(std::make_shared<const Document>(std::move(run))), height(rows_height) {
    view.set_height(height);
  }

  timeline::Frame frame() const {
    return {.area = {-timeline::kGutterWidth, 0, 1000, height},
            .viewport = view.viewport(),
            .scroll_y = view.stack().scroll_y(),
            .measure = test::six_pixels_a_byte,
            .landmarks = &view.landmarks(),
            .matches = &view.matches()};
  }
  Scene rows() const {
    Scene scene;
    timeline::lay_out_rows(view.stack().rows(), frame(), scene);
    return scene;
  }
  Scene overlay() const {
    Scene scene;
    timeline::lay_out_selection(view.stack().rows(), view.selection(), frame(), scene);
    return scene;
  }
  timeline::Hit hit(float x, float y) const {
    return timeline::hit_test(view.stack().rows(), frame(), x, y).value();
  }

  View view;
  float height;
};

using Spans = std::vector<std::pair<float, float>>;

Spans spans_in(const Scene& scene, timeline::Color color) {
  Spans spans;
  for (const Box& box : scene.boxes) {
    if (box.color == color) spans.emplace_back(box.rect.left, box.rect.right);
  }
  return spans;
}

std::ptrdiff_t times_written(const Scene& scene, std::string_view text) {
  return std::count_if(scene.texts.begin(), scene.texts.end(),
                       [&](const timeline::Text& entry) { return entry.text == text; });
}

void add_piece(BuiltJob& job, int rank, const char* category, analysis::Interval us, int peer,
               int chunk, int sequence = 1) {
  job.add(rank, category, category, category == std::string_view("weft_comm") ? 1 : 0, us,
          fmt::format(R"({{"communicator":"0x1","sequence":{},"rank":{},"peer":{},"chunk":{}}})",
                      sequence, rank, peer, chunk));
}

}  // namespace

TEST_CASE("ranks are drawn and hit on aligned clocks") {
  Screen screen(run_with_skewed_clock());
  CHECK(screen.view.landmarks().work_extent == analysis::Interval{0, 4900 * kUs});
  screen.view.stack().fold_all();
  screen.view.zoom_to({0, 1000 * kUs});
  CHECK(spans_in(screen.rows(), timeline::kExposedColor) == Spans{{200, 900}, {700, 900}});
  CHECK(screen.hit(800, screen.view.stack().rows()[1].top + 30).event == 4U);
  CHECK(screen.hit(300, screen.view.stack().rows()[1].top + 10).event == 2U);
}

TEST_CASE("a picture is on aligned clocks too") {
  const auto picture =
      writers::compose_picture(run_with_skewed_clock(), {}, test::six_pixels_a_byte);
  const Spans exposed = spans_in(picture.scene, timeline::kExposedColor);
  REQUIRE(exposed.size() == 11);  // The legend's, then five on each rank.
  CHECK(exposed[5].second == exposed[10].second);
}

TEST_CASE("a run that is shown before its analysis takes that in when it ends") {
  const auto document = std::make_shared<const Document>(run_with_skewed_clock(), nullptr, 0);
  View view(document);
  document->wait_for_analysis();
  view.set_height(400);
  REQUIRE(document->report() != nullptr);
  CHECK(view.viewport().span_ns == doctest::Approx(4900 * kUs).epsilon(0.03));
  CHECK(view.span_of({1, 4}) == analysis::Interval{700 * kUs, 900 * kUs});
}

TEST_CASE("a task that is let go is asked to stop, and its progress then throws") {
  std::promise<void> started;
  bool was_aborted = false;
  {
    const Task<int> task([&](const std::stop_token& stop, const model::Progress& progress) {
      progress("Reading", 0.5);
      started.set_value();
      while (!stop.stop_requested()) std::this_thread::yield();
      try {
        progress("Reading", 1);
      } catch (const Error& error) {
        was_aborted = error.code() == ErrorCode::kAborted;
      }
      return 0;
    });
    started.get_future().wait();
    CHECK(task.status().fraction == 0.5);
    CHECK_FALSE(task.is_done());
  }
  CHECK(was_aborted);
}

TEST_CASE("a document stops its analysis when asked, and when it is closed") {
  std::stop_source stop;
  const model::Progress cancel = [&](std::string_view, double) { stop.request_stop(); };
  CHECK_THROWS_AS(Document(run_with_straggler(2), cancel, 0, {}, stop), Error);
  stop = {};
  CHECK(Document(run_with_straggler(2), nullptr, 0, {}, stop).run.ranks.size() == 2);
  CHECK(stop.stop_requested());
}

TEST_CASE("a window counts from the first work, and must touch the run") {
  Screen screen(run_with_straggler(2));
  screen.view.zoom_to_offsets({1200 * kUs, 1900 * kUs});
  CHECK(screen.view.viewport().window() == analysis::Interval{1200 * kUs, 1900 * kUs});
  screen.view.zoom_to_offsets({4000 * kUs, analysis::kAllTime.end_ns});
  CHECK(screen.view.viewport().window() == analysis::Interval{4000 * kUs, 4950 * kUs});
  CHECK_THROWS_WITH(screen.view.zoom_to_offsets({6000 * kUs, 7000 * kUs}),
                    doctest::Contains("ends at 4.95 ms"));
}

TEST_CASE("steps say how long they took, and which was the slowest") {
  model::Run run = run_with_straggler(2);
  int slowest = 0;
  SUBCASE("of equal steps none is") {}
  SUBCASE("one is longer") {
    run.ranks[1].events.duration_ns[20] += 50 * kUs;  // The last step's range.
    slowest = 1;
  }
  const Screen screen(std::move(run));
  Scene axis;
  timeline::lay_out_axis(screen.frame(), axis);
  CHECK(times_written(axis, "1.00 ms") == 5 - slowest);
  CHECK(times_written(axis, "1.05 ms, slowest") == slowest);
}

TEST_CASE("a kernel's details name its launch") {
  Screen screen(run_with_straggler(2));
  screen.view.select_event({0, 2});
  CHECK(describe_selection(screen.view, true).text().find(", 20.0 us earlier") !=
        std::string::npos);
}

TEST_CASE("a click lights a collective on every rank, with its waiting and its last rank") {
  Screen screen(run_with_straggler(3));
  screen.view.stack().fold_all();
  screen.view.zoom_to({0, 1000 * kUs});
  screen.view.click(screen.hit(500, 30));
  REQUIRE(screen.view.selection().collective);
  const Scene lit = screen.overlay();
  CHECK(spans_in(lit, timeline::kLightTheme.waiting) == Spans(2, {200, 700}));
  CHECK(spans_in(lit, timeline::kCommunicationColor) == Spans(3, {700, 900}));
  CHECK(times_written(lit, "waiting 500 us") == 2);
  CHECK(times_written(lit, "rank 2 is last, by 500 us") == 1);
  screen.view.click(screen.hit(950, 30));
  CHECK(screen.view.selection().empty());
}

TEST_CASE("an arrow joins a kernel to its launch, and following it opens the host's stack") {
  Screen screen(run_with_straggler(2));
  screen.view.zoom_to({0, 1000 * kUs});
  screen.view.select_event({0, 4});
  CHECK(screen.view.selection().links == std::vector<timeline::Link>{{{0, 3}, {0, 4}}});
  const Scene lit = screen.overlay();
  REQUIRE(lit.arrows.size() == 1);
  CHECK(std::abs(lit.arrows[0].from_x - 190.5F) <= 0.5F);
  CHECK(lit.arrows[0].to_x == 200);
  CHECK(times_written(screen.rows(), "ProfilerStep#0") == 0);
  screen.view.follow_link(-1);
  CHECK(screen.view.selection().event == EventRef{0, 3});
  CHECK(times_written(screen.rows(), "ProfilerStep#0") == 1);
}

TEST_CASE("arrows join each chunk's transfer to the GEMM at its other end") {
  BuiltJob job(2);
  add_piece(job, 0, "weft_comm", {0, 10}, 1, 2);  // A gather: multiplied where it arrives.
  add_piece(job, 0, "weft_comm", {10, 20}, 1, 3);
  add_piece(job, 0, "weft_compute", {10, 20}, 1, 2);
  add_piece(job, 0, "weft_compute", {20, 30}, 1, 3);
  add_piece(job, 1, "weft_compute", {40, 50}, 0, 0, 2);  // A scatter: multiplied before it leaves.
  add_piece(job, 0, "weft_comm", {50, 60}, 1, 0, 2);
  Screen screen(std::move(job.run));
  using Links = std::vector<timeline::Link>;
  screen.view.select_event({0, 2});
  CHECK(screen.view.selection().links == Links{{{0, 0}, {0, 2}}, {{0, 1}, {0, 3}}});
  CHECK(screen.overlay().arrows.size() == 2);
  screen.view.select_event({0, 4});
  CHECK(screen.view.selection().links == Links{{{1, 0}, {0, 4}}});
}

TEST_CASE("on a device, a chunk's arrow joins the work that its ranges launched") {
  BuiltJob job(1);
  const char* args = R"({"communicator":"0x1","sequence":1,"rank":0,"peer":1,"chunk":2})";
  job.add(0, "transfer", "weft_comm", BuiltJob::kHost, {0, 10}, args);
  job.launch(0, 2, "ncclDevKernel_SendRecv", {100, 200});
  job.add(0, "gemm", "weft_compute", BuiltJob::kHost, {10, 20}, args);
  job.launch(0, 12, "sgemm", {200, 300}, BuiltJob::kCompute);
  Screen screen(std::move(job.run));
  screen.view.select_event({0, 5});
  CHECK(screen.view.selection().links ==
        std::vector<timeline::Link>{{{0, 2}, {0, 5}}, {{0, 4}, {0, 5}}});
}

TEST_CASE("hundreds of ranks open as a heat map that fits, with the late one named") {
  const Screen screen(run_with_straggler(256), 320);
  const auto& rows = screen.view.stack().rows();
  REQUIRE(rows.size() == 257);
  CHECK(timeline::height_of(rows) <= 320);
  CHECK((rows[0].pinned && rows[0].rank == 255));
  const Scene scene = screen.rows();
  CHECK(times_written(scene, "rank 255 late") == 1);
  CHECK(spans_in(scene, timeline::kLightTheme.waiting).size() == 255 * 5);
}

TEST_CASE("a pinned track stays at the top, and hidden rows come back") {
  Screen screen(run_with_straggler(8), 200);
  View& view = screen.view;
  view.stack().open_all();
  const std::size_t all = view.stack().rows().size();
  const timeline::Row stream = view.stack().rows()[2];
  view.stack().toggle_pin(stream.key());
  view.stack().scroll(400);
  CHECK(screen.hit(100, 10).row.key() == stream.key());
  CHECK(screen.hit(100, 10).event == 4U);
  view.stack().hide(stream.key());
  CHECK(view.stack().rows().size() == all - 1);
  view.stack().hide(view.stack().rows()[0].key());
  CHECK(view.stack().rows().size() == all - all / 8);
  view.stack().show_hidden();
  CHECK(view.stack().rows().size() == all);
}

TEST_CASE("revealing an event opens its rank, scrolls to it and pans to it") {
  Screen screen(run_with_straggler(40), 200);
  screen.view.zoom_to({0, 1000 * kUs});
  screen.view.select_event({30, 22});
  screen.view.reveal_selection();
  CHECK(screen.hit(500, 190).row.rank == 30);
  CHECK(screen.hit(500, 190).event == 22U);
  screen.view.select_neighbour(-1);
  CHECK(screen.view.selection().event == EventRef{30, 17});
}

TEST_CASE("zooming to a finding's evidence opens its first rank and scrolls to it") {
  Screen screen(run_with_straggler(40), 200);
  const auto shows_stream_of = [&](std::size_t rank) {
    for (int y = 0; y < 200; ++y) {
      const auto hit = timeline::hit_test(screen.view.stack().rows(), screen.frame(), 500,
                                          static_cast<float>(y));
      if (hit && hit->row.rank == rank && hit->row.key().track && hit->event == 2U) return true;
    }
    return false;
  };
  screen.view.zoom_to({100 * kUs, 180 * kUs}, {});
  REQUIRE_FALSE(shows_stream_of(30));
  screen.view.zoom_to({100 * kUs, 180 * kUs}, std::array{30U, 2U});
  CHECK(screen.view.viewport().window() == analysis::Interval{90 * kUs, 190 * kUs});
  CHECK(shows_stream_of(30));
}

TEST_CASE("a range is shaded with its length, and can be zoomed to") {
  Screen screen(run_with_straggler(2));
  const analysis::Interval range = {100 * kUs, 350 * kUs};
  screen.view.zoom_to({0, 1000 * kUs});
  screen.view.select_range(range);
  CHECK(spans_in(screen.overlay(), timeline::kLightTheme.text) == Spans{{100, 101}, {350, 351}});
  Scene axis;
  timeline::lay_out_axis(screen.frame(), axis);
  timeline::lay_out_range_length(range, screen.frame(), axis);
  CHECK(times_written(axis, "250 us") == 1);
  CHECK(times_written(axis, "200 us") == 0);
  screen.view.zoom_to_selection();
  CHECK(screen.view.viewport().window() == range);
}

TEST_CASE("steps are marked where they start") {
  Screen screen(run_with_straggler(2));
  screen.view.zoom_to({500 * kUs, 2500 * kUs});
  Scene axis;
  timeline::lay_out_axis(screen.frame(), axis);
  CHECK(spans_in(axis, timeline::kLightTheme.text) == Spans{{225, 226}, {725, 726}});
  CHECK(times_written(axis, "step 0") == 1);
  CHECK(times_written(axis, "step 3") == 0);
}

TEST_CASE("matches are marked on strips and on the minimap, and the rest fades") {
  Screen screen(run_with_straggler(1));
  screen.view.zoom_to({0, 1000 * kUs});
  const timeline::Color gemm = timeline::slice_color({0, 2}, screen.frame());
  const std::size_t before = spans_in(screen.rows(), gemm).size();
  screen.view.highlight(std::array{EventRef{0, 4}});
  CHECK(spans_in(screen.rows(), gemm).size() < before);
  CHECK(spans_in(screen.rows(), timeline::kMatchColor) == Spans{{700, 900}});

  const timeline::Frame map = timeline::minimap_frame(screen.frame(), 0);
  Scene scene;
  timeline::lay_out_minimap(map, screen.view.viewport().window(), scene);
  const Spans marks = spans_in(scene, timeline::kMatchColor);
  REQUIRE_FALSE(marks.empty());
  CHECK(std::abs(marks.front().first - map.x_of(700 * kUs)) <= 2);
  CHECK(spans_in(scene, timeline::kLightTheme.muted_text).front() ==
        std::pair(map.x_of(0), map.x_of(1000 * kUs)));
}

}  // namespace weft::gui
