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

/// What the user's command does, once it has checked that the run can be saved: measure(), or under
/// mpirun, torchrun or srun this process's part as a rank. Only rank 0 gets the benchmark; other
/// ranks get nothing, or throw if it failed.
std::optional<Benchmark> run(const Flags& flags, const std::string& name,
                             const std::filesystem::path& store, const model::Progress& progress);

/// The attribute of a run that holds its table as text.
inline constexpr const char* kTableAttribute = "bench_table";

/// Saves the run, unless it failed with nothing to show.
void save(Benchmark& benchmark, const std::string& table, const std::filesystem::path& store);

/// Marks the run if its GPU was simulated or shared.
void note_venue(model::Run& run, const Venue& venue);

/// What each rank that measure() starts does. Rank 0 tells `progress`. Returns false on failure.
bool serve_benchmark(const Flags& flags, const std::filesystem::path& folder,
                     const model::Progress& progress);

}  // namespace weft::bench
