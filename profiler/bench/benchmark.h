#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "profiler/bench/flags.h"
#include "profiler/bench/results.h"
#include "storage/model/progress.h"
#include "storage/model/run.h"
#include "weft/error.h"

namespace weft::bench {

struct Benchmark {
  Settings settings;
  std::vector<Result> results;  ///< Of the points that were finished.
  model::Run run;               ///< Named after the op, with the results among its attributes.
  std::optional<Error> failure;
  std::optional<std::int64_t> run_id;  ///< Once saved.
};

/// Starts the ranks as `weft bench`, so the running program must be weft. Bad flags throw before
/// anything starts; what goes wrong later is the benchmark's `failure`.
Benchmark measure(const Flags& flags);

/// measure(), and saves the run unless it failed with nothing to show. An unusable store throws
/// before anything starts. An empty name stands for the op's.
Benchmark measure_and_save(const Flags& flags, const std::string& name,
                           const std::filesystem::path& store);

/// What each rank that measure() starts does. Rank 0 tells `progress`. Returns false on failure.
bool serve_benchmark(const Flags& flags, const std::filesystem::path& folder,
                     const model::Progress& progress);

}  // namespace weft::bench
