#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "profiler/analysis/intervals.h"

namespace weft::timeline {

/// An IntervalSet packed for display, at about 5 bytes an interval in place of 24, and still exact.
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
  /// Each of its intervals is the gap before it and its length, in as few bits as the block's
  /// largest need. A block with no pieces is a single interval, of any length.
  struct Block {
    analysis::Interval span;
    std::int64_t covered_before_ns = 0;
    std::uint64_t first_bit : 44 = 0;
    std::uint64_t pieces : 8 = 0;
    std::uint64_t gap_bits : 6 = 0;
    std::uint64_t length_bits : 6 = 0;
  };

  /// How far a block has been read. Edges ascend, so each piece is decoded once.
  struct Cursor {
    const Block* block = nullptr;
    unsigned next_piece = 0;
    analysis::Interval piece;  ///< The last one read.
    std::int64_t covered_before_ns = 0;
  };

  void add_block(std::span<const analysis::Interval> intervals);
  void append_bits(std::uint64_t value, unsigned count);
  std::int64_t read_bits(std::size_t first, unsigned count) const;
  std::int64_t covered_until(const Block& block, std::int64_t ns, Cursor& cursor) const;

  std::vector<Block> blocks_;
  std::vector<std::uint32_t> words_;  // With a spare at the end, so that any two can be read.
  std::size_t bit_count_ = 0;
  std::int64_t total_ns_ = 0;
};

}  // namespace weft::timeline
