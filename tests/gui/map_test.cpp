#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>

#include "gui/state/app.h"
#include "storage/sqlite/database.h"
#include "tests/gui/driven_window.h"
#include "tests/profiler/timeline/sample_run.h"
#include "tests/support/command.h"

namespace weft::gui {
namespace {

constexpr int kMappedRanks = 600;
constexpr std::size_t kMappedStraggler = 417;

/// Four steps of 1 ms. Each rank computes for 690 us and the straggler for 990, and then they
/// all-reduce until the step ends. Only 8 ranks' events stay in memory.
class LargeStore {
 public:
  LargeStore() {
    model::Run run = {.name = "large", .kind = "kineto"};
    const model::LabelId all_reduce =
        run.labels.intern("ncclDevKernel_AllReduce_Sum_f32", "kernel");
    const std::string args = fmt::format(
        R"({{"Collective name":"allreduce","In msg nelems":8,"Group size":{},"dtype":"Float","Process Group Name":"0"}})",
        kMappedRanks);
    for (int rank = 0; rank < kMappedRanks; ++rank) {
      run.ranks.push_back({.number = rank,
                           .attributes = {{model::attribute::kHost, "one"}},
                           .tracks = {{"9", "9"}, {"0", "7"}}});
      const std::int64_t gemm_ns = rank == kMappedStraggler ? 990'000 : 690'000;
      for (std::int64_t step = 0, ns = 0; step < 4; ++step, ns += 1'000'000) {
        test::add_sample(run, 0, fmt::format("ProfilerStep#{}", step), "user_annotation", ns,
                         ns + 1'000'000);
        test::add_sample(run, 1, "gemm", "kernel", ns, ns + gemm_ns);
        run.ranks.back().events.append(
            {all_reduce, 1, test::kSampleEpochNs + ns + gemm_ns, 1'000'000 - gemm_ns}, args);
      }
    }
    source::save(run, folder / "weft.db");
    setenv("WEFT_EVENTS_IN_MEMORY", "96", 1);
  }
  LargeStore(const LargeStore&) = delete;
  LargeStore& operator=(const LargeStore&) = delete;
  ~LargeStore() { unsetenv("WEFT_EVENTS_IN_MEMORY"); }

  test::TempDir folder;
};

}  // namespace

TEST_CASE_FIXTURE(LargeStore, "a large run opens on a map, which leads to the odd rank and back") {
  App app(folder / "weft.db");
  app.open("large");
  app.session.finish_loading();
  REQUIRE(app.session.map() != nullptr);
  CHECK(app.view() == nullptr);
  MapView& view = *app.session.map();
  CHECK(view.map().deviation(kMappedStraggler, 1) == doctest::Approx(0.3));
  CHECK(view.map().deviation(5, 1) == 0);

  // Several ranks share a cell, and the odd one must still show.
  const auto measure = [](std::string_view text, auto) {
    return 6 * static_cast<float>(text.size());
  };
  const timeline::Scene& scene = view.lay_out({{0, 0, 800, 600}, app.theme, measure});
  std::vector<timeline::Rect> marked;
  for (const timeline::Box& box : scene.boxes) {
    if (box.color == timeline::kExposedColor && box.rect.top >= view.cells().top)
      marked.push_back(box.rect);
  }
  REQUIRE(marked.size() == 4);
  const MapChoice clicked =
      view.choice_at(marked[2].left + 2, marked[2].top + 2).value_or(MapChoice());
  CHECK(clicked.ranks == std::vector{kMappedStraggler});
  // 8 ranks stay in memory. Without the straggler, rank 100's wait would have no cause.
  CHECK(view.map().with_peers(view.choice_between(0, 800).ranks) == "0,1,2,3,416,417,418,419");
  CHECK(view.map().with_peers({100}) == "100,101,102,103,417");

  app.session.open_from_map(clicked);
  app.session.finish_loading();
  REQUIRE(app.view() != nullptr);
  const model::Run& run = app.view()->document().run;
  CHECK(run.event_count() == 4 * 12);
  CHECK(run.warnings.at(0).message.starts_with("Only 4 of 600 ranks are loaded: 416-419."));
  const analysis::Interval shown = app.view()->viewport().window();
  CHECK(shown.start_ns + shown.length_ns() / 2 == test::kSampleEpochNs + 2'500'000);
  CHECK(shown.length_ns() < 2'000'000);
  app.open("large");
  app.session.finish_loading();
  CHECK(app.session.map() != nullptr);
}

TEST_CASE_FIXTURE(LargeStore, "--ranks loads only those ranks of a large run, and says so") {
  const auto shell = [&](const std::string& line) { return test::run_shell(folder.path(), line); };
  const auto exported = shell("weft export large --ranks 3,417 -o a.svg");
  CHECK(exported.exit_code == 0);
  CHECK(exported.err.find("Only 2 of 600 ranks") != std::string::npos);
  CHECK(shell("weft view large --ranks 3,417 --frame-stats").out.starts_with(R"({"events":24,)"));
  CHECK(shell("weft view large --frame-stats").out.starts_with(R"({"events":7200,)"));
  CHECK(shell("weft view large --ranks 600 --screenshot a.png").exit_code == 2);
}

TEST_CASE_FIXTURE(LargeStore,
                  "ranks that wait for one that is not loaded do not blame the network") {
  App app(folder / "weft.db");
  const auto listed_kinds = [&](const char* ranks) {
    app.session.open("large", ranks);
    app.session.finish_loading();
    const auto& findings = app.view()->document().report()->findings;
    REQUIRE_FALSE(findings.empty());
    std::vector<std::string> kinds;
    for (const std::size_t i : app.session.inspector().listed_findings())
      kinds.emplace_back(findings[i].kind);
    return kinds;
  };
  CHECK(listed_kinds("0-3").empty());
  CHECK(listed_kinds("0-2,417") == std::vector<std::string>{"late_rank"});
  const auto page = test::run_shell(folder.path(), "weft export large --ranks 0-3 -o a.html");
  CHECK(page.exit_code == 0);
  CHECK(page.err.find("are loaded") == std::string::npos);
}

TEST_CASE("no rank is odd in a job whose ranks take turns at being late") {
  model::Run run = {.name = "noisy", .kind = "kineto"};
  for (int rank = 0; rank < 9; ++rank) {
    run.ranks.push_back({.number = rank, .tracks = {{"9", "9"}, {"0", "7"}}});
    for (std::int64_t step = 0, ns = 0; step < 9; ++step, ns += 1'000'000) {
      test::add_sample(run, 0, fmt::format("ProfilerStep#{}", step), "user_annotation", ns,
                       ns + 1'000'000);
      test::add_sample(run, 1, "gemm", "kernel", ns, ns + 100'000 * (1 + (rank + step) % 9));
    }
  }
  const test::TempDir folder;
  source::save(run, folder / "weft.db");
  const source::RunMap map =
      source::read_run_map(source::list(folder / "weft.db").at(0), folder / "weft.db");
  for (std::size_t rank = 0; rank < 9; ++rank) {
    CHECK(map.mean_deviations.at(rank) > 0.1);
    CHECK_FALSE(map.is_odd(rank));
  }
}

TEST_CASE_FIXTURE(LargeStore, "only --ranks all loads all of a large run into the viewer") {
  const auto events = [&](const std::string& flags) {
    const std::string out =
        test::run_shell(folder.path(), "weft view large --frame-stats " + flags).out;
    return out.substr(0, out.find(','));
  };
  for (const char* flags : {"--finding 1 --highlight why", "--tab path", "--window 1ms:2ms",
                            "--what-if compute=0.5", "--compare large"}) {
    CAPTURE(flags);
    CHECK(events(flags) == R"({"events":48)");
  }
  CHECK(events("--ranks all") == R"({"events":7200)");
}

TEST_CASE_FIXTURE(LargeStore, "a timeline that no memory holds is refused before it is loaded") {
  store::Database(folder / "weft.db", true)
      .execute("UPDATE ranks SET event_count = 1e12 WHERE rank_index >= 500");
  for (const char* line :
       {"weft export large -o a.svg", "weft view large --ranks all --frame-stats"}) {
    const auto refused = test::run_shell(folder.path(), line);
    CHECK(refused.exit_code == 2);
    CHECK(refused.err.find("Choose fewer with --ranks") != std::string::npos);
  }
}

TEST_CASE_FIXTURE(LargeStore, "a drag across the map opens ranks, and a button leads back") {
  if (!test::DrivenWindow::is_possible()) return;
  const test::DrivenWindow window(folder, "large");
  CHECK(window.text("map") == "true");
  window.point_at("middle", 200, 120);
  window.xdotool("mousedown 1");
  window.point_at("middle", 900, 120);
  window.xdotool("mouseup 1");
  window.await([&] {
    return window.text("ranks").find(",417") != std::string::npos && window.text("run") == "large";
  });
  window.click("middle", 40, -18);
  window.await("map", "true");
}

}  // namespace weft::gui
