#pragma once

#include <optional>
#include <vector>

#include "profiler/timeline/timeline.h"

namespace weft::timeline {

/// How far a rank is open.
enum class Detail : std::uint8_t {
  kStrip,    ///< Only its summary.
  kStreams,  ///< Also the tracks that hold work.
  kAll,      ///< Also host stacks and annotations.
};

enum class RowKind : std::uint8_t { kStrip, kTrack, kHostHeading };

inline constexpr float kStripHeight = 44;
inline constexpr float kLaneHeight = 20;

struct Row {
  RowKind kind = RowKind::kStrip;
  std::size_t rank = 0;
  std::size_t track = 0;
  bool open = false;  ///< Whether a strip or heading shows what it holds.
  float top = 0;      ///< From the top of the first row.
  float bottom = 0;
};

/// Names a rank's strip, or one of its tracks.
struct RowKey {
  std::size_t rank = 0;
  std::optional<std::size_t> track;

  bool operator==(const RowKey&) const = default;
};

/// Which rows there are.
struct Arrangement {
  std::vector<Detail> details;  ///< Of each rank.
  float folded_height = kStripHeight;
  std::vector<RowKey> pinned;
  std::vector<RowKey> hidden;  ///< A hidden strip takes its rank's tracks with it.
};

/// A picture has no use for headings that open on a click.
enum class Medium : std::uint8_t { kWindow, kPicture };

/// How far a rank opens at first. One with no work has only its host stacks to show.
Detail opened(const RankLanes& rank);

/// The rows from top to bottom, given a Detail for each rank.
std::vector<Row> stack_rows(const Timeline& timeline, const std::vector<Detail>& details,
                            Medium medium);

inline float height_of(const std::vector<Row>& rows) {
  return rows.empty() ? 0 : rows.back().bottom;
}

/// Opens every rank if that fits in `height`, else only the one with the most exposed
/// communication, provided that it leaves room to see the others.
std::vector<Detail> default_details(const Timeline& timeline, float height, Medium medium);

}  // namespace weft::timeline
