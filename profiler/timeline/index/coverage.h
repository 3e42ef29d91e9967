#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "profiler/analysis/intervals.h"

namespace weft::timeline {

/// An IntervalSet packed for display, at 3 to 6 bytes an interval in place of 24, and still exact.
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
  static constexpr int kParts = 16;

  /// Each of its intervals is the gap before it and its length, in as few bits as the block's
  /// largest need. A block with no bits is a single interval, of any length.
  struct Block {
    std::int64_t start_ns = 0;
    std::int64_t covered_before_ns = 0;
    std::uint64_t first_bit : 42 = 0;
    std::uint64_t unit_ns : 10 = 1;  ///< Many traces are in whole microseconds.
    std::uint64_t gap_bits : 6 = 0;
    std::uint64_t length_bits : 6 = 0;
    /// In proportion to the time covered by the end of each of its equal parts.
    std::array<std::uint16_t, kParts> outline{};
  };

  /// Packs the first of `intervals`, and returns how many.
  std::size_t add_block(std::span<const analysis::Interval> intervals);
  void add_outline();
  void append_bits(std::uint64_t value, unsigned count);

  /// Both fill `until_ns` with the time covered before each of the first `edges_ns` that precede
  /// the block's end, and return how many those are.
  std::size_t decode(std::size_t block, std::span<const std::int64_t> edges_ns,
                     std::int64_t* until_ns) const;
  std::size_t estimate(std::size_t block, std::span<const std::int64_t> edges_ns,
                       std::int64_t* until_ns) const;

  std::vector<Block> blocks_;
  std::vector<std::int64_t> ends_ns_;  // Of the blocks; apart, since a search reads only these.
  std::vector<std::uint8_t> bytes_;    // With spares at the end, so that any eight can be read.
  std::size_t bit_count_ = 0;
  analysis::Interval span_;
  std::int64_t total_ns_ = 0;
};

}  // namespace weft::timeline
