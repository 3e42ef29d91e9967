#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "profiler/replay/summary.h"
#include "storage/model/run.h"
#include "weft/error.h"

namespace weft::replay {

struct Replay {
  Settings settings;
  Plan plan;
  std::vector<RankResult> results;  ///< For each rank; none after a failure.
  Summary summary;
  model::Run run;
  std::optional<Error> failure;
  std::optional<std::int64_t> run_id;  ///< Once saved.
};

/// Plans and replays, on ranks that it starts as `weft replay` or as one rank of a launcher. Only
/// rank 0 gets the replay. Bad flags and traces throw before any call is made; what goes wrong
/// later is its `failure`.
std::optional<Replay> run(const Flags& flags, const std::filesystem::path& store,
                          const std::string& name, const model::Progress& progress);

/// Saves the run with its summary, unless it failed with nothing to show. `name` may be empty.
void save(Replay& replay, const std::string& name, const std::string& table,
          const std::filesystem::path& store);

/// What each rank that run() starts does. Returns false on failure.
bool serve_replay(const Flags& flags, const std::filesystem::path& folder,
                  const model::Progress& progress);

}  // namespace weft::replay
