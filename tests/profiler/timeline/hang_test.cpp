#include <doctest/doctest.h>

#include <random>

#include "profiler/timeline/hang/folding.h"
#include "profiler/timeline/hang/picture.h"
#include "storage/model/text.h"
#include "tests/profiler/timeline/hung_job.h"

namespace weft::timeline {
namespace {

float even_width(std::string_view text, Font font) {
  return 0.6F * font_size(font) * static_cast<float>(model::character_count(text));
}

HangPicture hang_picture(const hang::Diagnosis& diagnosis, float width = 1160) {
  return lay_out_hang(diagnosis, {{0, 0, width, 0}, kLightTheme, even_width});
}

bool shows_text(const HangPicture& picture, std::string_view text) {
  return std::ranges::count(picture.scene.texts, text, &Text::text) > 0;
}

/// The graph's nodes are the last items, and the tallest.
const HangItem& node_with(const HangPicture& picture, int rank) {
  const auto found = std::find_if(picture.items.rbegin(), picture.items.rend(), [&](auto& item) {
    return std::ranges::count(item.ranks, rank) > 0;
  });
  REQUIRE(found != picture.items.rend());
  return *found;
}

/// Follows the lines that leave one node, to see whether any ends at the other.
bool has_arrow(const HangPicture& picture, int from_rank, int to_rank) {
  const auto touches = [&](int rank, float x, float y) {
    const Rect& rect = node_with(picture, rank).rect;
    return Rect{rect.left - 3, rect.top, rect.right + 3, rect.bottom}.contains(x, y);
  };
  const std::vector<Line>& lines = picture.scene.lines;
  for (std::size_t first = 0; first < lines.size();) {
    std::size_t last = first;  // The two lines of a head both start at its tip.
    while (lines[last + 1].from_x != lines[last + 2].from_x ||
           lines[last + 1].from_y != lines[last + 2].from_y)
      ++last;
    if (touches(from_rank, lines[first].from_x, lines[first].from_y) &&
        touches(to_rank, lines[last].to_x, lines[last].to_y)) {
      return true;
    }
    first = last + 3;
  }
  return false;
}

/// Nothing agrees: each rank has its own calls, and waits for an earlier one.
hang::Diagnosis tangled_job(std::mt19937& random) {
  const auto below = [&](std::size_t limit) { return static_cast<int>(random() % limit); };
  hang::Diagnosis job = {.name = std::string(300, 'n'),
                         .faults = {{.what = std::string(900, 'w')}}};
  for (int group = 0; group < 40; ++group)
    job.groups.push_back(
        {std::to_string(group), std::string(below(60), static_cast<char>('a' + below(9)))});
  const int blamed = 1 + below(20);
  std::vector<int> distances;
  for (int rank = 0, ranks = blamed + below(300); rank < ranks; ++rank) {
    hang::Rank& one = job.ranks.emplace_back(
        hang::Rank{rank, rank < blamed ? hang::Role::kCulprit : hang::Role::kWaiting});
    for (int index = 0, finished = below(6), count = finished + 1 + below(5); index < count;
         ++index) {
      one.calls.push_back(
          {.group = static_cast<std::uint32_t>(below(40)),
           .number = below(1'000'000),
           .op = std::string(3 + below(30), 'o'),
           .tensors = std::string(below(200), 't'),
           .state = static_cast<hang::CallState>(index < finished ? 0 : 1 + below(4))});
    }
    const int awaited = rank < blamed ? below(ranks) : std::max(rank - 1 - below(20), 0);
    distances.push_back(rank < blamed ? 0 : distances[awaited] + 1);
    job.waits.push_back({{rank}, one.calls.back(), {awaited}, distances.back()});
  }
  return job;
}

}  // namespace

TEST_CASE("4,096 ranks in crossed groups fold into the four kinds that there are") {
  hang::Diagnosis job = test::hung_job(4096, 8, 1234);
  std::swap(job.ranks[1234].calls[2],
            job.ranks[1234].calls[3]);  // Missing calls come in any order.
  const std::vector<FoldedRanks> rows = fold_ranks(job);
  REQUIRE(rows.size() == 4);
  CHECK(rows[0].ranks == std::vector{1234});
  CHECK(rows[1].ranks == std::vector{1232, 1233, 1235, 1236, 1237, 1238, 1239});
  CHECK(rows[2].ranks.size() == 511);  // Its dp group.
  CHECK(rows[0].from_stop.at(0).name().text() == "all_gather #9");
  CHECK(rows[3].ranks.size() == 7 * 511);
  CHECK(rows[3].from_stop.at(0).group(job).text() == "7 dp groups");
  CHECK(rows[3].before_stop.at(0).group(job).text() == "511 tp groups");

  const HangPicture picture = hang_picture(job);
  CHECK(shows_text(picture, "Rank 1234"));
  CHECK(shows_text(picture, "float32[8]  ·  train.py:7 in step"));
  CHECK(shows_text(picture, "4,095 waiting"));
  CHECK(has_arrow(picture, 1232, 1234));
  CHECK(has_arrow(picture, 0, 1232));
  CHECK_FALSE(has_arrow(picture, 0, 1234));
  CHECK_FALSE(has_arrow(picture, 1234, 1232));
}

TEST_CASE("folded ranks show only what they have in common") {
  hang::Diagnosis job = test::hung_job(4096, 8, 1234);
  job.ranks[8].calls[3].tensors = "int8[1]";
  const FoldedCall call = fold_ranks(job).at(3).from_stop.at(0);
  CHECK(call.tensors() == "");
  CHECK(call.source() == "train.py:9 in step");
}

TEST_CASE("ranks that wait in a circle have an arrow for each step of it") {
  for (const int length : {2, 3, 4}) {
    hang::Diagnosis job = {.groups = {{"0"}}, .faults = {{}}};
    for (int rank = 0; rank < length; ++rank) {
      const hang::Call call = {.op = "recv", .state = hang::CallState::kWaiting};
      job.ranks.push_back(
          {rank, rank == 0 ? hang::Role::kCulprit : hang::Role::kWaiting, true, {call}});
      job.waits.push_back({{rank}, call, {(rank + length - 1) % length}, rank});
    }
    const HangPicture picture = hang_picture(job);
    for (int rank = 0; rank < length; ++rank) CHECK(has_arrow(picture, (rank + 1) % length, rank));
  }
}

TEST_CASE("however tangled a job is, its picture is small, whole and within its width") {
  std::mt19937 random(16);
  for (int round = 0; round < 30; ++round) {
    const hang::Diagnosis job = tangled_job(random);
    std::vector<int> shown(job.ranks.size());
    for (const FoldedRanks& row : fold_ranks(job)) {
      for (const int rank : row.ranks) shown[rank] += job.ranks[rank].role == row.role ? 1 : 2;
    }
    CHECK(std::ranges::count(shown, 1) == std::ssize(shown));

    const auto width = static_cast<float>(560 + random() % 900);
    const HangPicture picture = hang_picture(job, width);
    CHECK(picture.bottom < 1500);
    const auto is_within = [&](const Text& text) {
      return text.x >= 0 &&
             text.x + (text.align == Align::kLeft ? even_width(text.text, text.font) : 0) <=
                 width + 0.5F;
    };
    CHECK(std::ranges::all_of(picture.scene.texts, is_within));
    int overlaps = 0;
    for (const HangItem& a : picture.items) {
      for (const HangItem& b : picture.items) {
        overlaps += &a < &b && a.rect.left < b.rect.right && b.rect.left < a.rect.right &&
                    a.rect.top < b.rect.bottom && b.rect.top < a.rect.bottom;
      }
    }
    CHECK(overlaps == 0);
  }
}

}  // namespace weft::timeline
