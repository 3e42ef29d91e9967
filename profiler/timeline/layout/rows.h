#pragma once

#include <optional>
#include <span>
#include <vector>

#include "profiler/timeline/landmarks.h"

namespace weft::timeline {

/// How far a rank is open.
enum class Detail : std::uint8_t {
  kStrip,    ///< Only its summary.
  kStreams,  ///< Also the tracks that hold work.
  kAll,      ///< Also host stacks and annotations.
};

enum class RowKind : std::uint8_t { kStrip, kTrack, kHostHeading };

inline constexpr float kStripHeight = 44;
/// A lower strip has no room for a name, and is one line of a heat map.
inline constexpr float kLowestNamedStrip = 16;
inline constexpr float kLaneHeight = 20;

/// Names a rank's strip, or one of its tracks.
struct RowKey {
  std::size_t rank = 0;
  std::optional<std::size_t> track;

  bool operator==(const RowKey&) const = default;
};

struct Row {
  RowKind kind = RowKind::kStrip;
  std::size_t rank = 0;
  std::size_t track = 0;
  bool open = false;  ///< Whether a strip or heading shows what it holds.
  float top = 0;      ///< From the top of the first row.
  float bottom = 0;
  bool pinned = false;         ///< A copy above the others, which does not scroll.
  std::size_t first_lane = 0;  ///< A picture may cut a deep track short, at either end.

  float height() const { return bottom - top; }
  bool is_heat_line() const { return kind == RowKind::kStrip && height() < kLowestNamedStrip; }
  float lane_top(std::size_t depth) const {
    return top + (static_cast<float>(depth) - static_cast<float>(first_lane)) * kLaneHeight;
  }
  RowKey key() const {
    return {rank, kind == RowKind::kStrip ? std::nullopt : std::optional(track)};
  }
};

/// Which rows there are.
struct Arrangement {
  std::vector<Detail> details;  ///< Of each rank.
  float folded_height = kStripHeight;
  std::vector<RowKey> pinned;
  std::vector<RowKey> hidden;  ///< A hidden strip takes its rank's tracks with it.

  bool operator==(const Arrangement&) const = default;
};

/// A picture has no use for headings that open on a click.
enum class Medium : std::uint8_t { kWindow, kPicture };

/// How far a rank opens at first. One with no work has only its host stacks to show.
Detail opened(const IndexedRank& rank);

/// The rows from top to bottom, the pinned ones first.
std::vector<Row> stack_rows(const Timeline& timeline, const Arrangement& arrangement,
                            Medium medium);

inline float height_of(std::span<const Row> rows) { return rows.empty() ? 0 : rows.back().bottom; }

std::span<const Row> pinned_rows(std::span<const Row> rows);
/// Those that reach into [top, bottom].
std::span<const Row> rows_within(std::span<const Row> rows, float top, float bottom);

/// The tallest strips that let all ranks fit in `height`, down to one pixel each.
float fitting_strip_height(std::size_t ranks, float height);

/// Opens every rank if that fits in `height`. Else it opens only the late rank, or the one with
/// the most exposed communication, if that leaves room to see the others. Strips shrink so that
/// all ranks are in sight, and above a heat map that one rank is pinned.
Arrangement default_arrangement(const Landmarks& landmarks, float height, Medium medium);

}  // namespace weft::timeline
