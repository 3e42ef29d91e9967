#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "profiler/timeline/index/coverage.h"
#include "profiler/timeline/index/lane.h"

namespace weft::timeline {

TEST_CASE("packing keeps every event, in as few disjoint lanes as possible") {
  std::mt19937 random(1);
  model::Events events;
  std::vector<std::size_t> depth_at(1100);
  for (int i = 0; i < 400; ++i) {
    const auto start = static_cast<std::int64_t>(random() % 1000);
    const auto duration = static_cast<std::int64_t>(1 + random() % 50);
    events.append({0, 0, start, duration});
    for (auto ns = start; ns < start + duration; ++ns) ++depth_at[ns];
  }
  std::vector<model::EventId> ids(events.size());
  std::iota(ids.begin(), ids.end(), 0);

  const std::vector<Lane> lanes = pack_lanes(events, ids);
  CHECK(lanes.size() == *std::max_element(depth_at.begin(), depth_at.end()));
  std::vector<model::EventId> packed;
  for (const Lane& lane : lanes) {
    for (std::size_t i = 0; i < lane.size(); ++i) {
      packed.push_back(lane.event(i));
      if (i > 0) CHECK(lane.end_ns(i - 1) <= lane.start_ns(i));
    }
  }
  std::sort(packed.begin(), packed.end());
  CHECK(packed == ids);
}

TEST_CASE("a lane finds the longest slice of any range") {
  std::mt19937 random(2);
  model::Events events;
  std::vector<model::EventId> ids(5000);
  for (std::int64_t i = 0; i < 5000; ++i) {
    ids[i] = events.append({0, 0, i * 100'000, static_cast<std::int64_t>(random() % 100'000)});
  }
  const Lane lane(events, ids);
  const std::int64_t* durations = events.duration_ns.data();
  for (int trial = 0; trial < 500; ++trial) {
    const std::size_t first = random() % 5000;
    const std::size_t last = first + 1 + random() % (5000 - first);
    CHECK(durations[lane.longest(first, last)] ==
          *std::max_element(durations + first, durations + last));
  }
}

TEST_CASE("coverage is exact, also for intervals and gaps beyond 32 bits") {
  std::mt19937_64 random(3);
  const auto length = [&] {
    return static_cast<std::int64_t>(1 + random() % (random() % 50 == 0 ? 1ULL << 34 : 1000));
  };
  std::vector<analysis::Interval> intervals(600);
  std::int64_t ns = -5000;
  for (auto& interval : intervals) {
    interval.start_ns = ns += length();
    interval.end_ns = ns += length();
  }
  intervals.back().end_ns += std::int64_t{1} << 58;  // Too long to share a block.
  const Coverage coverage((analysis::IntervalSet(intervals)));
  for (int trial = 0; trial < 500; ++trial) {
    const std::int64_t a = intervals[random() % 600].start_ns + length();
    const std::int64_t b = intervals[random() % 600].end_ns - length();
    const analysis::Interval window = {std::min(a, b), std::max(a, b)};
    std::int64_t expected = 0;
    for (const auto& interval : intervals) expected += interval.clipped_to(window).length_ns();
    CHECK(coverage.covered_ns(window) == expected);
  }
}

TEST_CASE("with slack, no time moves further than that, and no sliver is lost") {
  constexpr std::int64_t kFirstNs = 1'700'000'000'000'000'001;
  std::mt19937_64 random(4);
  for (const std::int64_t unit_ns : {1, 1000}) {
    const auto length = [&] {
      return unit_ns *
             static_cast<std::int64_t>(2 + random() % (random() % 20 == 0 ? 40'000 : 100));
    };
    std::vector<analysis::Interval> intervals(2000);
    std::int64_t end_ns = kFirstNs;
    for (auto& interval : intervals) {
      interval.start_ns = end_ns += length();
      interval.end_ns = end_ns += length();
    }
    const analysis::IntervalSet set(intervals);
    const Coverage coverage(set);
    for (const std::int64_t cells : {7, 100, 700, 5000}) {
      CAPTURE(cells);
      const std::int64_t cell_ns = (end_ns - kFirstNs) / cells + 1;
      const std::int64_t rounding_ns = cell_ns / 200;
      std::vector<std::int64_t> edges_ns;
      for (std::int64_t i = -2; i <= cells + 2; ++i) edges_ns.push_back(kFirstNs + i * cell_ns);
      const std::vector<std::int64_t> exact = coverage.between(edges_ns);
      const std::vector<std::int64_t> rough = coverage.between(edges_ns, cell_ns);
      std::int64_t sum_ns = 0;
      for (std::size_t i = 1; i + 1 < exact.size(); ++i) {
        CHECK(exact[i] == set.covered_ns({edges_ns[i], edges_ns[i + 1]}));
        CHECK((exact[i] == 0 || rough[i - 1] + rough[i] + rough[i + 1] > 0));
        CHECK((rough[i] == 0 || exact[i - 1] + exact[i] + exact[i + 1] > 0));
        sum_ns += rough[i];
        CHECK(sum_ns + rounding_ns >= set.covered_ns({edges_ns[0], edges_ns[i]}));
        CHECK(sum_ns - rounding_ns <= set.covered_ns({edges_ns[0], edges_ns[i + 2]}));
      }
      CHECK(sum_ns == set.covered_ns());
    }
  }
}

}  // namespace weft::timeline
