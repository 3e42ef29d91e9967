#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "profiler/analysis/intervals.h"

namespace weft::timeline {

/// An IntervalSet packed for display, at 9 bytes an interval in place of 24, and still exact.
class Coverage {
 public:
  Coverage() = default;
  explicit Coverage(const analysis::IntervalSet& set);

  /// The time covered between each two neighbours of `edges_ns`, which must not descend. Time
  /// within `slack_ns` of an edge may be counted on its wrong side, which saves reading it.
  std::vector<std::int64_t> between(std::span<const std::int64_t> edges_ns,
                                    std::int64_t slack_ns = 0) const;
  std::int64_t covered_ns(analysis::Interval window) const;

  std::size_t memory_bytes() const;

 private:
  /// An interval, relative to its block's start.
  struct Piece {
    std::uint32_t start_ns = 0;
    std::uint32_t end_ns = 0;
  };
  /// A block with no pieces is one interval that is too long for a Piece.
  struct Block {
    analysis::Interval span;
    std::int64_t covered_before_ns = 0;
    std::uint32_t first_piece = 0;
    std::uint32_t pieces = 0;
  };

  std::int64_t covered_until(const Block& block, std::int64_t ns) const;

  std::vector<Block> blocks_;
  std::vector<Piece> pieces_;
  std::int64_t total_ns_ = 0;
};

}  // namespace weft::timeline
