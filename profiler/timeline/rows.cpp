#include "profiler/timeline/rows.h"

#include <algorithm>

namespace weft::timeline {
namespace {

constexpr float kGapAfterTracks = 8;

}  // namespace

Detail opened(const RankLanes& rank) {
  const bool has_work = !rank.tracks.empty() && rank.tracks.front().kind != Kind::kHost;
  return has_work ? Detail::kStreams : Detail::kAll;
}

std::vector<Row> stack_rows(const Timeline& timeline, const std::vector<Detail>& details,
                            Medium medium) {
  std::vector<Row> rows;
  float y = 0;
  for (std::size_t rank = 0; rank < timeline.ranks.size(); ++rank) {
    const auto add = [&](RowKind kind, std::size_t track, bool open, float height) {
      rows.push_back({kind, rank, track, open, y, y + height});
      y += height;
    };
    add(RowKind::kStrip, 0, details[rank] != Detail::kStrip, kStripHeight);
    if (details[rank] == Detail::kStrip) continue;

    y += kGapAfterTracks / 2;
    const std::vector<TrackLanes>& tracks = timeline.ranks[rank].tracks;
    for (std::size_t track = 0; track < tracks.size(); ++track) {
      const bool is_host = tracks[track].kind == Kind::kHost;
      const bool starts_host = is_host && (track == 0 || tracks[track - 1].kind != Kind::kHost);
      if (starts_host && medium == Medium::kWindow) {
        add(RowKind::kHostHeading, track, details[rank] == Detail::kAll, kLaneHeight);
      }
      if (is_host && details[rank] != Detail::kAll) break;
      add(RowKind::kTrack, track, false,
          static_cast<float>(tracks[track].lanes.size()) * kLaneHeight);
    }
    y += kGapAfterTracks;
  }
  return rows;
}

std::vector<Detail> default_details(const Timeline& timeline, float height, Medium medium) {
  const auto& ranks = timeline.ranks;
  const auto fits = [&](const std::vector<Detail>& details) {
    return height_of(stack_rows(timeline, details, medium)) <= height;
  };
  std::vector<Detail> details(ranks.size());
  std::transform(ranks.begin(), ranks.end(), details.begin(), opened);
  if (ranks.size() < 2 || fits(details)) return details;

  const auto worst = std::max_element(ranks.begin(), ranks.end(), [](const auto& a, const auto& b) {
    return a.exposed.covered_ns(analysis::kAllTime) < b.exposed.covered_ns(analysis::kAllTime);
  });
  details.assign(ranks.size(), Detail::kStrip);
  Detail& detail = details[worst - ranks.begin()];
  detail = opened(*worst);
  if (!fits(details)) detail = Detail::kStrip;
  return details;
}

}  // namespace weft::timeline
