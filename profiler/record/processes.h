#pragma once

#include <vector>

#include "profiler/record/watch.h"
#include "profiler/system/process.h"

/// Runs commands, and passes this process's signals on. None outlives it, even after SIGKILL. Only
/// one thread at a time may call these.
namespace weft::record {

struct Outcome {
  std::vector<system::Exit> exits;  ///< In the order of the commands.
  bool interrupted = false;         ///< This process got SIGINT or SIGTERM.
};

/// Once one has failed, the others get a few seconds to say why and are then killed.
Outcome run_processes(const std::vector<system::Command>& commands);

/// As if the shell had: it is the command that decides whether and when to stop.
system::Exit run_in_foreground(const system::Command& command, ProcessWatch& watch);

}  // namespace weft::record
