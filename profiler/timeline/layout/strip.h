#pragma once

#include "profiler/timeline/layout/layout.h"

namespace weft::timeline {

/// Where the parts of a strip lie. In a heat map both bands are the whole row.
struct StripBands {
  Rect compute;
  Rect communication;
  float name_y = 0;
};

StripBands bands_of(const Row& row, const Frame& frame);

/// The time in view, cut into cells of about `width`.
class Cells {
 public:
  Cells(const Frame& frame, float width);

  std::size_t size() const { return edges_ns_.size() - 1; }
  float left_of(std::size_t cell) const { return left_ + static_cast<float>(cell) * width_; }
  /// How much of each cell is covered, in `steps` steps. Any cover at all is at least one. Time
  /// may be drawn up to a pixel from its place.
  std::vector<std::uint8_t> shades(const Coverage& coverage, int steps) const;

 private:
  std::vector<std::int64_t> edges_ns_;
  std::vector<float> inverse_lengths_;
  std::int64_t pixel_ns_ = 0;
  float left_;
  float width_;
};

inline constexpr float kBadgePadding = 4;

/// A word or two, in the theme's colours reversed.
void add_badge(std::string_view text, float left, float middle_y, const Frame& frame, Scene& scene);

/// Marks where the search's matches are, however short, along `band`.
void add_match_marks(std::size_t rank, const Cells& cells, const Rect& band, const Frame& frame,
                     Scene& scene);

/// A rank's summary row: its figures for the time in view, a band of compute, and under it a band
/// of communication, hatched where exposed. A bar along its foot is waiting for peers. A partly
/// busy pixel is paler. `frame` is for the rank's own times.
void lay_out_strip(const IndexedRank& rank, const Row& row, const Frame& frame, Scene& scene);

/// Those of `rows` that are strips too low for a name. Each is a line of cells, coloured by what
/// matters most in them, beside a bar of the rank's exposed time in view. Some ranks are named.
void lay_out_heat_map(std::span<const Row> rows, const Frame& frame, Scene& scene);

/// A whole percentage that never rounds to none or all: those near are "<1%" and ">99%".
std::string describe_share(double pct);

/// "41% of 7.2 ms hidden", or why there is no such figure.
std::string describe_overlap(const analysis::RankFigures& figures);

}  // namespace weft::timeline
