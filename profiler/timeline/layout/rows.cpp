#include "profiler/timeline/layout/rows.h"

#include <algorithm>
#include <cmath>

namespace weft::timeline {
namespace {

constexpr float kGapAfterTracks = 8;

float track_height(const IndexedTrack& track) {
  return static_cast<float>(track.lanes.size()) * kLaneHeight;
}

}  // namespace

Detail opened(const IndexedRank& rank) {
  const bool has_work = !rank.tracks.empty() && rank.tracks.front().kind < Kind::kCounter;
  return has_work ? Detail::kStreams : Detail::kAll;
}

std::vector<Row> stack_rows(const Timeline& timeline, const Arrangement& arrangement,
                            Medium medium) {
  std::vector<Row> rows;
  float y = 0;
  const auto add = [&](Row row, float height) {
    row.top = y;
    row.bottom = y += height;
    rows.push_back(row);
  };
  const auto is_hidden = [&](const RowKey& key) {
    return std::count(arrangement.hidden.begin(), arrangement.hidden.end(), key) > 0;
  };
  for (const RowKey& key : arrangement.pinned) {
    add({.kind = key.track ? RowKind::kTrack : RowKind::kStrip,
         .rank = key.rank,
         .track = key.track.value_or(0),
         .open = arrangement.details[key.rank] != Detail::kStrip,
         .pinned = true},
        key.track ? track_height(timeline.ranks[key.rank].tracks[*key.track]) : kStripHeight);
  }
  if (!rows.empty()) y += kGapAfterTracks / 2;

  for (std::size_t rank = 0; rank < timeline.ranks.size(); ++rank) {
    if (is_hidden({rank}) || !timeline.ranks[rank].is_shown()) continue;
    const Detail detail = arrangement.details[rank];
    const bool open = detail != Detail::kStrip;
    add({RowKind::kStrip, rank, 0, open}, open ? kStripHeight : arrangement.folded_height);
    if (!open) continue;

    y += kGapAfterTracks / 2;
    const std::vector<IndexedTrack>& tracks = timeline.ranks[rank].tracks;
    for (std::size_t track = 0; track < tracks.size(); ++track) {
      const bool is_host = tracks[track].kind == Kind::kHost;
      const bool starts_host = is_host && (track == 0 || tracks[track - 1].kind != Kind::kHost);
      if (starts_host && medium == Medium::kWindow) {
        add({RowKind::kHostHeading, rank, track, detail == Detail::kAll}, kLaneHeight);
      }
      if (is_host && detail != Detail::kAll) break;
      if (!is_hidden({rank, track}))
        add({RowKind::kTrack, rank, track}, track_height(tracks[track]));
    }
    y += kGapAfterTracks;
  }
  return rows;
}

std::span<const Row> pinned_rows(std::span<const Row> rows) {
  return {rows.begin(),
          std::partition_point(rows.begin(), rows.end(), [](const Row& r) { return r.pinned; })};
}

std::span<const Row> rows_within(std::span<const Row> rows, float top, float bottom) {
  const auto first = std::partition_point(rows.begin(), rows.end(),
                                          [&](const Row& row) { return row.bottom <= top; });
  return {first,
          std::partition_point(first, rows.end(), [&](const Row& r) { return r.top <= bottom; })};
}

float fitting_strip_height(std::size_t ranks, float height) {
  const float each = height / static_cast<float>(std::max<std::size_t>(ranks, 1));
  return std::clamp(std::floor(each), 1.0F, kStripHeight);
}

Arrangement default_arrangement(const Landmarks& landmarks, float height, Medium medium) {
  constexpr float kLowestBesideOpen = 22;  // Lower strips need the room more than the open rank.
  const Timeline& timeline = *landmarks.timeline;
  const auto& ranks = timeline.ranks;
  Arrangement chosen = {.details = std::vector<Detail>(ranks.size())};
  const auto room_left = [&] { return height - height_of(stack_rows(timeline, chosen, medium)); };
  std::transform(ranks.begin(), ranks.end(), chosen.details.begin(), opened);
  const auto shown = static_cast<std::size_t>(std::ranges::count_if(ranks, &IndexedRank::is_shown));
  if (shown < 2 || room_left() >= 0) return chosen;

  const std::size_t focus = landmarks.late_rank && ranks[*landmarks.late_rank].is_shown()
                                ? *landmarks.late_rank
                                : landmarks.sum_overlap(analysis::kAllTime).most_exposed_rank;
  chosen.details.assign(ranks.size(), Detail::kStrip);
  chosen.details[focus] = opened(ranks[focus]);
  chosen.folded_height = 0;
  chosen.folded_height = fitting_strip_height(shown - 1, room_left() - kGapAfterTracks);
  if (chosen.folded_height >= kLowestBesideOpen) return chosen;

  chosen.details[focus] = Detail::kStrip;
  chosen.folded_height = fitting_strip_height(shown, height);
  if (chosen.folded_height >= kLowestNamedStrip) return chosen;
  chosen.pinned = {{focus}};
  chosen.folded_height = 0;
  chosen.folded_height = fitting_strip_height(shown, room_left());
  return chosen;
}

}  // namespace weft::timeline
