#pragma once

#include <string>

#include "profiler/timeline/scene.h"
#include "storage/model/run.h"

namespace weft::test {

/// Far enough from zero that a double would lose nanoseconds.
inline constexpr std::int64_t kSampleEpochNs = 1'700'000'000'000'000'001;

/// Adds an event to the last rank. Times count from kSampleEpochNs.
inline model::EventId add_sample(model::Run& run, model::TrackId track, std::string_view name,
                                 std::string_view category, std::int64_t start_ns,
                                 std::int64_t end_ns) {
  return run.ranks.back().events.append(
      {run.labels.intern(name, category), track, kSampleEpochNs + start_ns, end_ns - start_ns});
}

/// Each rank computes during [0, 600) us and communicates during [400, 1000) us.
inline model::Run sample_run(int ranks = 1) {
  model::Run run = {.name = "sample", .kind = "test"};
  for (int rank = 0; rank < ranks; ++rank) {
    run.ranks.push_back(
        {.number = rank, .tracks = {{"1", "1", "", "compute"}, {"1", "2", "", "transfer"}}});
    add_sample(run, 0, "gemm", "weft_compute", 0, 600'000);
    add_sample(run, 1, "pull", "weft_comm", 400'000, 1'000'000);
  }
  return run;
}

inline float six_pixels_a_byte(std::string_view text, timeline::Font /*font*/) {
  return 6 * static_cast<float>(text.size());
}

}  // namespace weft::test
