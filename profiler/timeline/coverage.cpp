#include "profiler/timeline/coverage.h"

#include <algorithm>
#include <array>
#include <limits>

#include "profiler/analysis/search_near.h"

namespace weft::timeline {
namespace {

constexpr std::uint32_t kPiecesPerBlock = 32;
constexpr std::int64_t kBlockReachNs = std::numeric_limits<std::uint32_t>::max();

}  // namespace

Coverage::Coverage(const analysis::IntervalSet& set) {
  pieces_.reserve(set.intervals().size());
  for (const analysis::Interval& interval : set.intervals()) {
    if (blocks_.empty() || blocks_.back().pieces == kPiecesPerBlock ||
        interval.end_ns - blocks_.back().span.start_ns > kBlockReachNs) {
      blocks_.push_back({interval, total_ns_, static_cast<std::uint32_t>(pieces_.size())});
    }
    total_ns_ += interval.length_ns();
    if (interval.length_ns() > kBlockReachNs) continue;
    Block& block = blocks_.back();
    block.span.end_ns = interval.end_ns;
    ++block.pieces;
    pieces_.push_back({static_cast<std::uint32_t>(interval.start_ns - block.span.start_ns),
                       static_cast<std::uint32_t>(interval.end_ns - block.span.start_ns)});
  }
  blocks_.shrink_to_fit();
}

std::int64_t Coverage::covered_until(const Block& block, std::int64_t ns) const {
  std::int64_t covered = block.covered_before_ns;
  if (ns <= block.span.start_ns) return covered;
  const std::int64_t offset_ns = ns - block.span.start_ns;
  if (block.pieces == 0) return covered + offset_ns;
  for (const Piece& piece : std::span(pieces_).subspan(block.first_piece, block.pieces)) {
    if (piece.start_ns >= offset_ns) break;
    covered += std::min<std::int64_t>(piece.end_ns, offset_ns) - piece.start_ns;
  }
  return covered;
}

std::vector<std::int64_t> Coverage::between(std::span<const std::int64_t> edges_ns,
                                            std::int64_t slack_ns) const {
  std::vector<std::int64_t> covered;
  covered.reserve(edges_ns.size());
  std::size_t block = 0;
  std::size_t stride = 0;
  std::int64_t previous_ns = 0;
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
                                                  : covered_until(here, edges_ns[i]);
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
  return blocks_.capacity() * sizeof(Block) + pieces_.capacity() * sizeof(Piece);
}

}  // namespace weft::timeline
