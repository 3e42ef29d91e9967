#pragma once

#include "profiler/job/job.h"
#include "profiler/replay/summary.h"

namespace weft::replay {

struct Replay : job::Outcome {
  Settings settings;
  Plan plan;
  std::vector<RankResult> results;  ///< For each rank; none after a failure.
  Summary summary;
};

/// The flags of `weft replay`, in the order of its help, with none given.
job::Flags make_flags();

/// Reads the source. It refuses the flags that run() would.
Plan read_plan(const job::Flags& flags, const std::filesystem::path& store,
               const model::Progress& progress);

/// Throws Error(kInvalidArgument) if the calls in flight need more memory than is free. Unless
/// `on_one_host`, only each rank's own need is known.
void check_fits_in_memory(const Plan& plan, const Settings& settings, bool on_one_host);

/// Plans and replays, doing this process's part as job::run() says. Bad flags and traces throw
/// before any call is made; what goes wrong later is the replay's `failure`.
std::optional<Replay> run(const job::Flags& flags, const std::filesystem::path& store,
                          const std::string& name, const model::Progress& progress);

}  // namespace weft::replay
