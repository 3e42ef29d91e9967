#include "profiler/timeline/layout/path.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "tests/profiler/timeline/loader_run.h"

namespace weft::timeline {
namespace {

/// The second step of loader_run() on 1000 pixels, so 10 us to a pixel.
struct PathPage {
  Scene lit(Detail detail) {
    rows = stack_rows(indexed, {std::vector(2, detail)}, Medium::kWindow);
    Scene scene;
    lay_out_path(rows, frame, scene);
    return scene;
  }

  /// The rows that nothing fades at `x`, as "rank 1, track 7".
  std::vector<std::string> clear_rows(const Scene& scene, float x) const {
    std::vector<std::string> names;
    for (const Row& row : rows) {
      const bool is_faded = std::ranges::any_of(scene.boxes, [&](const Box& box) {
        return box.color.rgb == frame.theme.background.rgb && box.rect.contains(x, row.top + 10);
      });
      const IndexedRank& rank = indexed.ranks[row.rank];
      if (is_faded) continue;
      names.push_back(row.kind == RowKind::kTrack ? rank.name + ", " + rank.tracks[row.track].name
                                                  : rank.name);
    }
    return names;
  }

  model::Run run = test::loader_run();
  analysis::Analysis analysis{run};
  analysis::Report report = make_report(analysis);
  Timeline indexed{analysis};
  Landmarks landmarks{indexed, report};
  std::vector<Row> rows;
  Frame frame = {.area = {-kGutterWidth, 0, 1000, 600},
                 .viewport = {test::kSampleEpochNs, 10'000'000, 10'000'000},
                 .measure = test::six_pixels_a_byte,
                 .landmarks = &landmarks,
                 .path = report.path.segments};
};

using RowNames = std::vector<std::string>;

}  // namespace

TEST_CASE("the path leaves only its own track unfaded, and jumps from the host to the stream") {
  PathPage page;
  const Scene scene = page.lit(Detail::kAll);
  CHECK(page.clear_rows(scene, 300) == RowNames{"rank 1, track 9"});
  CHECK(page.clear_rows(scene, 750) == RowNames{"rank 1, track 7"});
  CHECK(std::ranges::any_of(scene.boxes, [&](const Box& box) {
    return box.color == page.frame.theme.path && box.rect.height() > kLaneHeight &&
           box.rect.left >= 599 && box.rect.right <= 603;
  }));
}

TEST_CASE("the host's part of the path is named on a folded rank") {
  PathPage page;
  const Scene scene = page.lit(Detail::kStrip);
  CHECK(page.clear_rows(scene, 300) == RowNames{"rank 1"});
  CHECK(std::ranges::count(scene.texts, "data loading", &Text::text) == 1);
}

TEST_CASE("a path of a million segments takes a few boxes for each pixel") {
  PathPage page;
  std::vector<analysis::PathSegment> path;
  for (std::int64_t i = 0; i < 1'000'000; ++i) {
    const std::int64_t start_ns = test::kSampleEpochNs + 10'000'000 + 10 * i;
    path.push_back({{start_ns, start_ns + 10}, static_cast<std::uint32_t>(i % 3 % 2)});
  }
  page.frame.path = path;
  const Scene scene = page.lit(Detail::kAll);
  CHECK(scene.boxes.size() > 100);
  CHECK(scene.boxes.size() < 6 * 1000);
}

}  // namespace weft::timeline
