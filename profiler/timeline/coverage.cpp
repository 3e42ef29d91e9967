#include "profiler/timeline/coverage.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "profiler/analysis/search_near.h"

namespace weft::timeline {
namespace {

constexpr std::uint32_t kPiecesPerBlock = 32;
constexpr std::int64_t kBlockReachNs = std::numeric_limits<std::uint32_t>::max();

}  // namespace

Coverage::Coverage(const analysis::IntervalSet& set) {
  const std::span<const analysis::Interval> all = set.intervals();
  for (std::size_t first = 0, last = 0; first < all.size(); first = last) {
    ++last;
    while (last < all.size() && last - first < kPiecesPerBlock &&
           all[last].end_ns - all[first].start_ns <= kBlockReachNs) {
      ++last;
    }
    add_block(all.subspan(first, last - first));
  }
  blocks_.shrink_to_fit();
  words_.shrink_to_fit();
}

void Coverage::add_block(std::span<const analysis::Interval> intervals) {
  Block block = {{intervals.front().start_ns, intervals.back().end_ns}, total_ns_};
  const auto gap_before = [&](std::size_t i) {
    return i == 0 ? 0 : intervals[i].start_ns - intervals[i - 1].end_ns;
  };
  std::uint64_t gaps = 0;
  std::uint64_t lengths = 0;
  for (std::size_t i = 0; i < intervals.size(); ++i) {
    gaps |= gap_before(i);
    lengths |= intervals[i].length_ns();
    total_ns_ += intervals[i].length_ns();
  }
  if (intervals.size() > 1) {
    block.first_bit = bit_count_;
    block.pieces = intervals.size();
    block.gap_bits = std::bit_width(gaps);
    block.length_bits = std::bit_width(lengths);
    for (std::size_t i = 0; i < intervals.size(); ++i) {
      append_bits(gap_before(i), block.gap_bits);
      append_bits(intervals[i].length_ns(), block.length_bits);
    }
  }
  blocks_.push_back(block);
}

void Coverage::append_bits(std::uint64_t value, unsigned count) {
  const std::size_t word = bit_count_ / 32;
  const std::uint64_t placed = value << (bit_count_ % 32);
  words_.resize(word + 2);
  words_[word] |= static_cast<std::uint32_t>(placed);
  words_[word + 1] |= static_cast<std::uint32_t>(placed >> 32);
  bit_count_ += count;
}

std::int64_t Coverage::read_bits(std::size_t first, unsigned count) const {
  const std::uint64_t pair = words_[first / 32] | std::uint64_t{words_[first / 32 + 1]} << 32;
  return static_cast<std::int64_t>((pair >> (first % 32)) & ((std::uint64_t{1} << count) - 1));
}

std::int64_t Coverage::covered_until(const Block& block, std::int64_t ns, Cursor& cursor) const {
  if (cursor.block != &block) {
    const analysis::Interval none = {block.span.start_ns, block.span.start_ns};
    cursor = {&block, 0, block.pieces == 0 ? block.span : none, block.covered_before_ns};
  }
  for (; cursor.piece.end_ns < ns && cursor.next_piece < block.pieces; ++cursor.next_piece) {
    const std::size_t piece_bits = block.gap_bits + block.length_bits;
    const std::size_t bit = block.first_bit + cursor.next_piece * piece_bits;
    cursor.covered_before_ns += cursor.piece.length_ns();
    const std::int64_t start_ns = cursor.piece.end_ns + read_bits(bit, block.gap_bits);
    cursor.piece = {start_ns, start_ns + read_bits(bit + block.gap_bits, block.length_bits)};
  }
  const analysis::Interval& piece = cursor.piece;
  return cursor.covered_before_ns + std::clamp(ns, piece.start_ns, piece.end_ns) - piece.start_ns;
}

std::vector<std::int64_t> Coverage::between(std::span<const std::int64_t> edges_ns,
                                            std::int64_t slack_ns) const {
  std::vector<std::int64_t> covered;
  covered.reserve(edges_ns.size());
  std::size_t block = 0;
  std::size_t stride = 0;
  std::int64_t previous_ns = 0;
  Cursor cursor;
  for (std::size_t i = 0; i < edges_ns.size(); ++i) {
    const auto is_past = [&](const Block& b) { return b.span.end_ns <= edges_ns[i]; };
    if (block < blocks_.size() && is_past(blocks_[block])) {
      const std::size_t next = analysis::partition_point_near(blocks_, block + stride, is_past);
      stride = i > 0 ? next - block : 0;
      block = next;
    }
    std::int64_t until_ns = total_ns_;
    if (block < blocks_.size()) {
      const Block& here = blocks_[block];
      until_ns = here.span.length_ns() < slack_ns ? here.covered_before_ns
                                                  : covered_until(here, edges_ns[i], cursor);
    }
    if (i > 0) covered.push_back(until_ns - previous_ns);
    previous_ns = until_ns;
  }
  return covered;
}

std::int64_t Coverage::covered_ns(analysis::Interval window) const {
  return between(std::array{window.start_ns, window.end_ns}).front();
}

std::size_t Coverage::memory_bytes() const {
  return blocks_.capacity() * sizeof(Block) + words_.capacity() * sizeof(std::uint32_t);
}

}  // namespace weft::timeline
