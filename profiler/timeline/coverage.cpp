#include "profiler/timeline/coverage.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "profiler/analysis/search_near.h"

namespace weft::timeline {
namespace {

constexpr std::uint32_t kPiecesPerBlock = 32;
constexpr std::int64_t kBlockReachNs = std::numeric_limits<std::uint32_t>::max();
constexpr unsigned kBitsPerRead = 57;  // Of 8 bytes, from any bit of the first.
constexpr std::size_t kEdgesFetchedAhead = 4;

/// For each edge, the first block that ends after it.
template <typename Block>
std::vector<std::size_t> blocks_reaching(const std::vector<Block>& blocks,
                                         std::span<const std::int64_t> edges_ns) {
  std::vector<std::size_t> found(edges_ns.size());
  std::size_t block = 0;
  std::size_t stride = 0;
  for (std::size_t i = 0; i < edges_ns.size(); ++i) {
    const auto is_past = [&](const Block& b) { return b.span.end_ns <= edges_ns[i]; };
    if (block < blocks.size() && is_past(blocks[block])) {
      const std::size_t next = analysis::partition_point_near(blocks, block + stride, is_past);
      stride = i > 0 ? next - block : 0;
      block = next;
    }
    found[i] = block;
  }
  return found;
}

/// Up to the three cache lines that a typical block's pieces take.
void prefetch_pieces(const std::vector<std::uint32_t>& words, std::size_t first_bit) {
  constexpr std::size_t kWordsPerLine = 16;
  for (std::size_t line = 0; line < 3; ++line) {
    __builtin_prefetch(words.data() +
                       std::min(first_bit / 32 + line * kWordsPerLine, words.size()));
  }
}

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
  words_.resize(word + 3);
  words_[word] |= static_cast<std::uint32_t>(placed);
  words_[word + 1] |= static_cast<std::uint32_t>(placed >> 32);
  bit_count_ += count;
}

inline std::int64_t Coverage::read_bits(std::size_t first, unsigned count) const {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bits = 0;
  std::memcpy(&bits, reinterpret_cast<const char*>(words_.data()) + first / 8, sizeof bits);
  return static_cast<std::int64_t>((bits >> (first % 8)) & ((std::uint64_t{1} << count) - 1));
}

inline std::int64_t Coverage::covered_until(const Block& block, std::int64_t ns,
                                            Cursor& cursor) const {
  if (cursor.block != &block) {
    const analysis::Interval none = {block.span.start_ns, block.span.start_ns};
    cursor = {&block, 0, block.pieces == 0 ? block.span : none, block.covered_before_ns};
  }
  // A frame spends most of its time here, so the loop works on locals. It needs no bound, since
  // `ns` is before the block's end.
  const unsigned gap_bits = block.gap_bits;
  const unsigned length_bits = block.length_bits;
  const unsigned piece_bits = gap_bits + length_bits;
  const std::int64_t gap_mask = (std::int64_t{1} << gap_bits) - 1;
  unsigned next_piece = cursor.next_piece;
  std::size_t bit = block.first_bit + std::size_t{next_piece} * piece_bits;
  std::int64_t end_ns = cursor.piece.end_ns;
  std::int64_t length_ns = cursor.piece.length_ns();
  std::int64_t before_ns = cursor.covered_before_ns;
  const auto advance = [&](std::int64_t gap_ns, std::int64_t next_length_ns) {
    before_ns += length_ns;
    length_ns = next_length_ns;
    end_ns += gap_ns + length_ns;
    bit += piece_bits;
    ++next_piece;
  };
  if (piece_bits <= kBitsPerRead) {
    while (end_ns < ns) {
      const std::int64_t both = read_bits(bit, piece_bits);
      advance(both & gap_mask, both >> gap_bits);
    }
  } else {
    while (end_ns < ns) advance(read_bits(bit, gap_bits), read_bits(bit + gap_bits, length_bits));
  }
  const std::int64_t start_ns = end_ns - length_ns;
  cursor = {&block, next_piece, {start_ns, end_ns}, before_ns};
  return before_ns + (std::max(ns, start_ns) - start_ns);
}

std::vector<std::int64_t> Coverage::between(std::span<const std::int64_t> edges_ns,
                                            std::int64_t slack_ns) const {
  const std::vector<std::size_t> reaching = blocks_reaching(blocks_, edges_ns);
  std::vector<std::int64_t> covered;
  covered.reserve(edges_ns.size());
  std::int64_t previous_ns = 0;
  Cursor cursor;
  for (std::size_t i = 0; i < edges_ns.size(); ++i) {
    const std::size_t ahead = reaching[std::min(i + kEdgesFetchedAhead, reaching.size() - 1)];
    if (ahead > reaching[i] + kEdgesFetchedAhead && ahead < blocks_.size()) {
      prefetch_pieces(words_, blocks_[ahead].first_bit);
    }
    std::int64_t until_ns = total_ns_;
    if (reaching[i] < blocks_.size()) {
      const Block& here = blocks_[reaching[i]];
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
