#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "profiler/analysis/analysis.h"

namespace weft::analysis {

inline constexpr std::int64_t kUs = 1000;

inline Collectives collectives_of(const model::Run& run) { return *Analysis(run).collectives(); }

inline bool has_note(const Collectives& found, std::string_view code) {
  return std::any_of(found.notes.begin(), found.notes.end(),
                     [&](const model::Warning& note) { return note.code == code; });
}

inline void shift_clock(model::Rank& rank, std::int64_t shift_ns) {
  for (std::int64_t& start_ns : rank.events.start_ns) start_ns += shift_ns;
}

/// A run written by hand. Times are microseconds.
struct BuiltJob {
  static constexpr model::TrackId kHost = 0, kCompute = 1, kComm = 2;

  explicit BuiltJob(int ranks, int world_size = 0) {
    for (int rank = 0; rank < ranks; ++rank) {
      run.ranks.push_back({rank,
                           {{"world_size", std::to_string(std::max(ranks, world_size))}},
                           {{"10", "10"}, {"0", "7"}, {"0", "20"}, {"0", "24"}}});
    }
  }

  void add(int rank, std::string_view name, std::string_view category, model::TrackId track,
           Interval us, std::string_view args = {}, std::int64_t link = model::kNoLink) {
    run.ranks[rank].events.append(
        {run.labels.intern(name, category), track, us.start_ns * kUs, us.length_ns() * kUs, link},
        args);
  }
  void host(int rank, std::string_view name, Interval us, std::string_view args = {}) {
    add(rank, name, "cpu_op", kHost, us, args);
  }
  /// Device work, with a launch at `launch_us`.
  void launch(int rank, std::int64_t launch_us, std::string_view name, Interval us,
              model::TrackId track = kComm) {
    add(rank, "cudaLaunchKernel", "cuda_runtime", kHost, {launch_us, launch_us + 1}, {}, ++links);
    add(rank, name, name.starts_with("Memcpy") ? "gpu_memcpy" : "kernel", track, us, {}, links);
  }
  void all_reduce(int rank, Interval us, std::string_view args = {}, model::TrackId track = kComm) {
    add(rank, "ncclDevKernel_AllReduce_Sum_f32", "kernel", track, us, args);
  }

  model::Run run;
  std::int64_t links = 0;
};

/// PyTorch's args for an all-reduce of 250,000 floats.
inline std::string nccl_args(std::string_view group, std::string_view ranks,
                             std::string_view more = {}) {
  return fmt::format(R"({{"Collective name":"allreduce","dtype":"Float","In msg nelems":250000,)"
                     R"("Process Group Name":"{}","Process Group Ranks":"{}"{}}})",
                     group, ranks, more);
}

}  // namespace weft::analysis
