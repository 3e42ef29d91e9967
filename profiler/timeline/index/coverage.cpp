#include "profiler/timeline/index/coverage.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "profiler/analysis/sorting.h"

namespace weft::timeline {
namespace {

constexpr std::size_t kPiecesPerBlock = 64;
constexpr std::size_t kBlocksFetchedAhead = 8;
constexpr unsigned kBitsPerRead = 57;  // Of 8 bytes, from any bit of the first.

std::uint64_t bits_from(const std::uint8_t* bytes, std::size_t first_bit) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes + first_bit / 8, sizeof bits);
  return bits >> (first_bit % 8);
}

}  // namespace

Coverage::Coverage(const analysis::IntervalSet& set) {
  for (std::span<const analysis::Interval> rest = set.intervals(); !rest.empty();) {
    rest = rest.subspan(add_block(rest));
    add_outline();
  }
  if (!blocks_.empty()) span_ = {blocks_.front().start_ns, ends_ns_.back()};
  blocks_.shrink_to_fit();
  ends_ns_.shrink_to_fit();
  bytes_.shrink_to_fit();
}

std::size_t Coverage::add_block(std::span<const analysis::Interval> intervals) {
  const auto gap_before = [&](std::size_t i) -> std::uint64_t {
    return i == 0 ? 0 : intervals[i].start_ns - intervals[i - 1].end_ns;
  };
  const auto length_of = [&](std::size_t i) -> std::uint64_t { return intervals[i].length_ns(); };
  Block block = {intervals.front().start_ns, total_ns_};
  std::uint64_t most_gap = 0;
  std::uint64_t most_length = 0;
  std::uint64_t unit_ns = 1000;
  std::size_t count = 0;
  for (; count < std::min(intervals.size(), kPiecesPerBlock); ++count) {
    const std::uint64_t gap = std::max(most_gap, gap_before(count));
    const std::uint64_t length = std::max(most_length, length_of(count));
    const auto bits = static_cast<unsigned>(std::bit_width(gap) + std::bit_width(length));
    if (count > 0 && bits > kBitsPerRead) break;
    most_gap = gap;
    most_length = length;
    if (gap_before(count) % 1000 != 0 || length_of(count) % 1000 != 0) unit_ns = 1;
    total_ns_ += intervals[count].length_ns();
  }
  if (count > 1) {
    block.first_bit = bit_count_;
    block.unit_ns = unit_ns;
    block.gap_bits = std::bit_width(most_gap / unit_ns);
    block.length_bits = std::bit_width(most_length / unit_ns);
    const unsigned piece_bits = block.gap_bits + block.length_bits;
    bytes_.resize((bit_count_ + count * piece_bits) / 8 + sizeof(std::uint64_t));
    for (std::size_t i = 0; i < count; ++i) {
      append_bits(gap_before(i) / unit_ns | (length_of(i) / unit_ns) << block.gap_bits, piece_bits);
    }
  }
  blocks_.push_back(block);
  ends_ns_.push_back(intervals[count - 1].end_ns);
  return count;
}

void Coverage::add_outline() {
  constexpr double kFullScale = std::numeric_limits<std::uint16_t>::max() - 2 * kParts;
  Block& block = blocks_.back();
  const double part_ns = static_cast<double>(ends_ns_.back() - block.start_ns) / kParts;
  std::array<std::int64_t, kParts - 1> edges_ns{};
  for (int part = 1; part < kParts; ++part) {
    edges_ns[part - 1] = block.start_ns + static_cast<std::int64_t>(part * part_ns);
  }
  std::array<std::int64_t, kParts> until_ns{};
  until_ns.fill(total_ns_);
  decode(blocks_.size() - 1, edges_ns, until_ns.data());

  const double scale = kFullScale / static_cast<double>(total_ns_ - block.covered_before_ns);
  std::int64_t previous_ns = block.covered_before_ns;
  double level = 0;
  for (int part = 0; part < kParts; ++part) {
    // Rounded up, so that a sliver beside long intervals is not lost.
    level += std::ceil(static_cast<double>(until_ns[part] - previous_ns) * scale);
    block.outline[part] = static_cast<std::uint16_t>(level);
    previous_ns = until_ns[part];
  }
}

void Coverage::append_bits(std::uint64_t value, unsigned count) {
  std::uint8_t* place = &bytes_[bit_count_ / 8];
  const std::uint64_t bits = *place | value << (bit_count_ % 8);
  std::memcpy(place, &bits, sizeof bits);
  bit_count_ += count;
}

inline std::size_t Coverage::decode(std::size_t block, std::span<const std::int64_t> edges_ns,
                                    std::int64_t* until_ns) const {
  const Block& here = blocks_[block];
  const std::int64_t block_end_ns = ends_ns_[block];
  const std::uint8_t* bytes = bytes_.data();
  const auto unit_ns = static_cast<std::int64_t>(here.unit_ns);
  const unsigned gap_bits = here.gap_bits;
  const unsigned piece_bits = gap_bits + here.length_bits;
  const std::uint64_t gap_mask = (std::uint64_t{1} << gap_bits) - 1;
  const std::uint64_t piece_mask = (std::uint64_t{1} << piece_bits) - 1;
  // Of the last piece read: where it ends, how long it is, and all that is covered by its end.
  std::int64_t end_ns = piece_bits == 0 ? block_end_ns : here.start_ns;
  std::int64_t length_ns = end_ns - here.start_ns;
  std::int64_t covered_ns = here.covered_before_ns + length_ns;
  std::size_t bit = here.first_bit;
  std::size_t i = 0;
  for (; i < edges_ns.size() && edges_ns[i] < block_end_ns; ++i) {
    const std::int64_t ns = edges_ns[i];
    for (; end_ns < ns; bit += piece_bits) {
      const std::uint64_t piece = bits_from(bytes, bit) & piece_mask;
      length_ns = static_cast<std::int64_t>(piece >> gap_bits) * unit_ns;
      end_ns += static_cast<std::int64_t>(piece & gap_mask) * unit_ns + length_ns;
      covered_ns += length_ns;
    }
    until_ns[i] = covered_ns - (end_ns - std::max(ns, end_ns - length_ns));
  }
  return i;
}

inline std::size_t Coverage::estimate(std::size_t block, std::span<const std::int64_t> edges_ns,
                                      std::int64_t* until_ns) const {
  const Block& here = blocks_[block];
  const std::int64_t block_end_ns = ends_ns_[block];
  const std::int64_t after_ns =
      block + 1 < blocks_.size() ? blocks_[block + 1].covered_before_ns : total_ns_;
  const double parts_per_ns = kParts / static_cast<double>(block_end_ns - here.start_ns);
  const double level_ns =
      static_cast<double>(after_ns - here.covered_before_ns) / here.outline.back();
  std::size_t i = 0;
  for (; i < edges_ns.size() && edges_ns[i] < block_end_ns; ++i) {
    const double place =
        static_cast<double>(std::max(edges_ns[i], here.start_ns) - here.start_ns) * parts_per_ns;
    const int part = std::min(static_cast<int>(place), kParts - 1);
    const int low = part > 0 ? here.outline[part - 1] : 0;
    const double level = low + (place - part) * (here.outline[part] - low);
    const auto within_ns = static_cast<std::int64_t>(2 * level * level_ns + 1) / 2;
    until_ns[i] = std::min(here.covered_before_ns + within_ns, after_ns);
  }
  return i;
}

std::vector<std::int64_t> Coverage::between(std::span<const std::int64_t> edges_ns,
                                            std::int64_t slack_ns) const {
  if (edges_ns.empty()) return {};
  std::vector<std::int64_t> covered(edges_ns.size(), total_ns_);
  std::size_t block = 0;
  std::size_t stride = 0;  // Edges are evenly spaced as a rule, and so are their blocks.
  for (std::size_t done = 0; done < edges_ns.size();) {
    const std::span<const std::int64_t> rest = edges_ns.subspan(done);
    const std::size_t next = analysis::partition_point_near(
        ends_ns_, block + stride, [&](std::int64_t end_ns) { return end_ns <= rest.front(); });
    if (next == blocks_.size()) break;
    stride = done > 0 ? next - block : 1;
    block = next;
    if (const std::size_t ahead = block + kBlocksFetchedAhead * stride;
        ahead + 1 < blocks_.size()) {
      __builtin_prefetch(&blocks_[ahead]);
      __builtin_prefetch(&blocks_[ahead + 1].covered_before_ns);
    }
    const bool is_fine = (ends_ns_[block] - blocks_[block].start_ns) / kParts < slack_ns;
    done += is_fine ? estimate(block, rest, &covered[done]) : decode(block, rest, &covered[done]);
  }
  for (std::size_t i = 0; i + 1 < covered.size(); ++i) covered[i] = covered[i + 1] - covered[i];
  covered.pop_back();
  return covered;
}

std::int64_t Coverage::covered_ns(analysis::Interval window) const {
  if (window.start_ns <= span_.start_ns && window.end_ns >= span_.end_ns) return total_ns_;
  return between(std::array{window.start_ns, window.end_ns}).front();
}

std::size_t Coverage::memory_bytes() const {
  return blocks_.capacity() * sizeof(Block) + ends_ns_.capacity() * sizeof(std::int64_t) +
         bytes_.capacity();
}

}  // namespace weft::timeline
