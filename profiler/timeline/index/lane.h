#pragma once

#include <cstdint>
#include <vector>

#include "profiler/analysis/intervals.h"
#include "profiler/timeline/index/packed_ids.h"

namespace weft::timeline {

/// Disjoint slices in time order. A lane holds only event ids and reads times from the rank's
/// columns, which must outlive it: about 2 bytes a slice, index included.
class Lane {
 public:
  Lane(const model::Events& events, std::span<const model::EventId> slices);

  std::size_t size() const { return slices_.size(); }
  model::EventId event(std::size_t slice) const { return slices_[slice]; }
  std::int64_t start_ns(std::size_t slice) const { return events_->start_ns[slices_[slice]]; }
  std::int64_t end_ns(std::size_t slice) const { return events_->end_ns(slices_[slice]); }

  /// The first slice that ends at or after `ns`, or size().
  std::size_t first_reaching(std::int64_t ns) const;
  /// The first slice from `from` on that starts at or after `ns`, or size().
  std::size_t first_starting(std::int64_t ns, std::size_t from) const;
  /// A longest slice of [first, last), which must not be empty, to a float's precision. Takes
  /// logarithmic time.
  std::size_t longest(std::size_t first, std::size_t last) const;

  /// Slices that start at about the same time.
  struct Bucket {
    std::size_t longest = 0;
    analysis::Interval span;
  };
  /// About one for each `bucket_ns` of `window`, a power of two. A slice longer than that
  /// is always the longest of its bucket. The cost follows the buckets, not the slices.
  std::vector<Bucket> buckets(analysis::Interval window, std::int64_t bucket_ns) const;

  std::size_t memory_bytes() const;

 private:
  struct Longest {
    float duration_ns = -1;
    std::uint32_t slice = 0;
  };
  struct Block {
    analysis::Interval span;
    Longest longest;
  };

  Longest scan(std::size_t level, std::size_t first, std::size_t last, Longest best) const;

  const model::Events* events_;
  PackedIds slices_;
  /// Level 0 is the slices. Each entry of levels_[n] sums up one whole block of level n.
  std::vector<std::vector<Block>> levels_;
};

/// Puts each event in the first lane that is free at its start. Nested events land at their depth,
/// and events that overlap without nesting get a further lane.
std::vector<Lane> pack_lanes(const model::Events& events, std::vector<model::EventId> ids);

}  // namespace weft::timeline
