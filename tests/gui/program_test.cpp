#include <cairo.h>
#include <doctest/doctest.h>

#include <algorithm>

#include "profiler/source/source.h"
#include "profiler/timeline/theme.h"
#include "tests/profiler/timeline/sample_run.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::gui {
namespace {

/// How many pixels have each colour, in a screenshot of the run.
std::map<std::uint32_t, int> screenshot_colors(model::Run run, int scale = 1,
                                               const std::string& theme = "light") {
  const test::TempDir folder;
  source::save(run, folder / "weft.db");
  const auto result =
      test::run_shell(folder.path(), "weft-view --screenshot a.png --size 900x400 --scale " +
                                         std::to_string(scale) + " --theme " + theme);
  REQUIRE_MESSAGE(result.exit_code == 0, result.err);
  cairo_surface_t* image = cairo_image_surface_create_from_png((folder / "a.png").c_str());
  REQUIRE(cairo_surface_status(image) == CAIRO_STATUS_SUCCESS);
  const int width = cairo_image_surface_get_width(image);
  const int height = cairo_image_surface_get_height(image);
  CHECK(width == 900 * scale);
  CHECK(height == 400 * scale);
  const auto* pixels = reinterpret_cast<const std::uint32_t*>(cairo_image_surface_get_data(image));
  std::map<std::uint32_t, int> counts;
  for (int i = 0; i < width * height; ++i) ++counts[pixels[i] & 0xFFFFFF];
  cairo_surface_destroy(image);
  return counts;
}

}  // namespace

TEST_CASE("a screenshot needs no display, and shows exposure and pacing only where they are") {
  model::Run exposed = test::sample_run();
  exposed.attributes[model::attribute::kPacedLink] = "500 MB/s";
  model::Run hidden = test::sample_run();
  test::add_sample(hidden, 0, "gemm", "weft_compute", 600'000, 1'000'000);

  auto with = screenshot_colors(std::move(exposed));
  auto without = screenshot_colors(std::move(hidden));
  constexpr int kLegendSwatch = 18 * 12;
  CHECK(with[timeline::kExposedColor.rgb] > 5 * kLegendSwatch);
  CHECK(without[timeline::kExposedColor.rgb] <= kLegendSwatch);
  CHECK(with[timeline::kPacedColor.rgb] > 0);
  CHECK(without[timeline::kPacedColor.rgb] == 0);
}

TEST_CASE("a screenshot honours --scale and --theme") {
  auto colors = screenshot_colors(test::sample_run(), 2, "dark");
  CHECK(colors[timeline::kDarkTheme.background.rgb] > 900 * 400);
  CHECK(colors[timeline::kLightTheme.panel.rgb] < 100);
}

TEST_CASE("frame statistics are printed as JSON") {
  const test::TempDir folder;
  model::Run run = test::sample_run(2);
  source::save(run, folder / "runs.db");
  const auto result = test::run_shell(folder.path(), "weft-view --db runs.db sample --frame-stats");
  CHECK(result.exit_code == 0);
  CHECK(result.out.starts_with(R"({"events":4,"open_ms":)"));
  CHECK(result.out.find(R"("frame_ms_p99":)") != std::string::npos);
}

TEST_CASE("weft view hands --window on") {
  const test::TempDir folder;
  model::Run run = test::sample_run();
  source::save(run, folder / "weft.db");
  const auto result = test::run_shell(folder.path(), "weft view sample --window 2ms:3ms");
  CHECK(result.exit_code == 2);
  CHECK(result.err.find("sample has no event in that time") != std::string::npos);
}

TEST_CASE("with no display the viewer says what to do instead") {
  const test::TempDir folder;
  const auto result = test::run_shell(folder.path(), "timeout 60 weft-view");
  CHECK(result.exit_code == 3);
  CHECK(result.err.find("no display") != std::string::npos);
  CHECK(result.err.find("--screenshot") != std::string::npos);
}

TEST_CASE("bad input gets one line and exit code 2") {
  const test::TempDir folder;
  folder.write("notes.txt", "This is neither a trace nor a store.");
  for (const std::string arguments : {"absent --screenshot a.png",
                                      "notes.txt --screenshot a.png",
                                      "--db notes.txt",
                                      "--size 9x9",
                                      "--size 800x600x",
                                      "--size",
                                      "--screenshot a.jpg",
                                      "--screenshot absent/a.png",
                                      "--zoom",
                                      "a b",
                                      "--scale 0",
                                      "--scale nan",
                                      "--scale 4 --size 4000x600",
                                      "--theme blue",
                                      "--frame-stats",
                                      "a --window 5ms:2ms",
                                      "--window 1ms:2ms",
                                      "a --finding 0",
                                      "--finding 1",
                                      "--highlight all",
                                      "a --highlight why",
                                      "a --what-if compute",
                                      "--what-if compute=2",
                                      "a --what-if compute=2 --compare b"}) {
    CAPTURE(arguments);
    const auto result = test::run_shell(folder.path(), "weft-view " + arguments);
    CHECK(result.exit_code == 2);
    CHECK(std::count(result.err.begin(), result.err.end(), '\n') == 1);
  }
  CHECK_FALSE(std::filesystem::exists(folder / "a.png"));
}

}  // namespace weft::gui
