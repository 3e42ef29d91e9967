#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profiler/replay/plan/plan.h"
#include "weft/communicator.h"

namespace weft::replay {

/// A replay as the user spelled it. Empty means not given.
struct Flags {
  std::string source;
  std::string steps;
  std::string from_rank;
  std::string ranks;
  std::string backend = "shm";
  std::string link;
  std::string iterations = "10";
  std::string timeout = "300";
  std::string seed = "0";
  bool gaps = false;
  bool no_check = false;
  bool no_trace = false;
};

/// How the ranks run a plan.
struct Settings {
  Options communicator;
  std::int64_t iterations = 1;
  std::uint64_t seed = 0;
  bool gaps = false;
  bool checks = true;
  bool traces = true;
};

/// Both throw Error(kInvalidArgument).
Settings make_settings(const Flags& flags);
PlanOptions make_plan_options(const Flags& flags, const std::filesystem::path& store,
                              const model::Progress& progress);

/// The command line from which a rank derives the same Settings.
std::vector<std::string> rank_arguments(const Flags& flags);

}  // namespace weft::replay
