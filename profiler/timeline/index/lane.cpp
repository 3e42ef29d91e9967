#include "profiler/timeline/index/lane.h"

#include <algorithm>
#include <bit>
#include <queue>
#include <tuple>

namespace weft::timeline {
namespace {

constexpr std::size_t kLaneBlockBits = 5;
constexpr std::size_t kLaneBlock = 1 << kLaneBlockBits;
constexpr std::size_t kSlicesFetchedAhead = 16;

template <typename T>
using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// The first index of [low, high) that is not before, or `high`.
template <typename IsBefore>
std::size_t first_not_before(std::size_t low, std::size_t high, const IsBefore& is_before) {
  while (low < high) {
    const std::size_t middle = low + (high - low) / 2;
    if (is_before(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

Lane::Lane(const model::Events& events, std::span<const model::EventId> slices)
    : events_(&events), slices_(slices) {
  for (std::size_t slices_each = kLaneBlock; slices_each <= size(); slices_each *= kLaneBlock) {
    std::vector<Block> level(size() / slices_each);
    for (std::size_t block = 0; block < level.size(); ++block) {
      level[block] = {{start_ns(block * slices_each), end_ns((block + 1) * slices_each - 1)},
                      scan(levels_.size(), block * kLaneBlock, (block + 1) * kLaneBlock, {})};
    }
    levels_.push_back(std::move(level));
  }
}

std::size_t Lane::first_reaching(std::int64_t ns) const {
  return first_not_before(0, size(), [&](std::size_t slice) { return end_ns(slice) < ns; });
}

std::size_t Lane::first_starting(std::int64_t ns, std::size_t from) const {
  // Gallop, since the answer is usually near.
  std::size_t step = 1;
  for (; from + step < size() && start_ns(from + step) < ns; step *= 2) from += step;
  return first_not_before(from, std::min(from + step, size()),
                          [&](std::size_t slice) { return start_ns(slice) < ns; });
}

std::size_t Lane::longest(std::size_t first, std::size_t last) const {
  Longest best;
  for (std::size_t level = 0;; ++level) {
    const std::size_t first_block = (first + kLaneBlock - 1) / kLaneBlock;
    const std::size_t last_block = last / kLaneBlock;
    if (first_block >= last_block) return scan(level, first, last, best).slice;
    best = scan(level, first, first_block * kLaneBlock, best);
    best = scan(level, last_block * kLaneBlock, last, best);
    first = first_block;
    last = last_block;
  }
}

Lane::Longest Lane::scan(std::size_t level, std::size_t first, std::size_t last,
                         Longest best) const {
  for (std::size_t i = first; i < last; ++i) {
    const Longest entry = level == 0 ? Longest{static_cast<float>(events_->duration_ns[slices_[i]]),
                                               static_cast<std::uint32_t>(i)}
                                     : levels_[level - 1][i].longest;
    if (entry.duration_ns > best.duration_ns) best = entry;
  }
  return best;
}

std::vector<Lane::Bucket> Lane::buckets(analysis::Interval window, std::int64_t bucket_ns) const {
  std::vector<Bucket> found;
  std::int64_t bucket_end_ns = 0;
  float longest_ns = 0;
  for (std::size_t next = first_reaching(window.start_ns); next < size();) {
    // Take the largest block that starts here and is no longer than a bucket, else one slice.
    std::size_t level = std::min(std::countr_zero(next) / kLaneBlockBits, levels_.size());
    Block part;
    for (; level > 0; --level) {
      const std::size_t index = next >> (level * kLaneBlockBits);
      if (index >= levels_[level - 1].size()) continue;
      part = levels_[level - 1][index];
      if (part.span.length_ns() <= bucket_ns) break;
    }
    if (level == 0) {
      // A sparse lane's events lie far apart in the rank's columns.
      const model::EventId ahead = slices_[std::min(next + kSlicesFetchedAhead, size() - 1)];
      __builtin_prefetch(&events_->start_ns[ahead]);
      __builtin_prefetch(&events_->duration_ns[ahead]);
      part.span = analysis::interval_of(*events_, slices_[next]);
      part.longest = {static_cast<float>(part.span.length_ns()), static_cast<std::uint32_t>(next)};
    }
    if (part.span.start_ns > window.end_ns) break;
    next += std::size_t{1} << (level * kLaneBlockBits);

    if (found.empty() || part.span.start_ns >= bucket_end_ns) {
      found.push_back({part.longest.slice, part.span});
      bucket_end_ns = (part.span.start_ns & -bucket_ns) + bucket_ns;
      longest_ns = part.longest.duration_ns;
    }
    found.back().span.end_ns = part.span.end_ns;
    if (part.longest.duration_ns > longest_ns) {
      found.back().longest = part.longest.slice;
      longest_ns = part.longest.duration_ns;
    }
  }
  return found;
}

std::size_t Lane::memory_bytes() const {
  std::size_t bytes = sizeof(Lane) + slices_.memory_bytes();
  for (const auto& level : levels_) bytes += level.capacity() * sizeof(Block);
  return bytes;
}

std::vector<Lane> pack_lanes(const model::Events& events, std::vector<model::EventId> ids) {
  const auto outer_first = [&](model::EventId a, model::EventId b) {
    return std::tie(events.start_ns[a], events.duration_ns[b], a) <
           std::tie(events.start_ns[b], events.duration_ns[a], b);
  };
  if (!std::is_sorted(ids.begin(), ids.end(), outer_first)) {
    std::stable_sort(ids.begin(), ids.end(), outer_first);  // Quicker on long sorted runs.
  }

  std::vector<Lane> lanes;
  const auto collide = [&](model::EventId a, model::EventId b) {
    return events.end_ns(a) > events.start_ns[b];
  };
  if (!ids.empty() && std::adjacent_find(ids.begin(), ids.end(), collide) == ids.end()) {
    lanes.emplace_back(events, ids);  // As on most streams.
    return lanes;
  }

  std::vector<std::vector<model::EventId>> packed;
  MinHeap<std::size_t> idle;
  MinHeap<std::pair<std::int64_t, std::size_t>> busy_until;
  for (const model::EventId id : ids) {
    for (; !busy_until.empty() && busy_until.top().first <= events.start_ns[id]; busy_until.pop()) {
      idle.push(busy_until.top().second);
    }
    if (idle.empty()) {
      idle.push(packed.size());
      packed.emplace_back();
    }
    packed[idle.top()].push_back(id);
    busy_until.emplace(events.end_ns(id), idle.top());
    idle.pop();
  }

  lanes.reserve(packed.size());
  for (const auto& slices : packed) lanes.emplace_back(events, slices);
  return lanes;
}

}  // namespace weft::timeline
