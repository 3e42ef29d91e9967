#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "profiler/record/session.h"

namespace weft::record {

struct Command {
  std::vector<std::string> arguments;  ///< The program first.
  Environment environment;             ///< Added to this process's.
};

struct Exit {
  int code = 0;    ///< As a shell gives it: 128 + signal for a killed process.
  int signal = 0;  ///< 0 if it exited by itself.
};

struct Outcome {
  std::vector<Exit> exits;   ///< In the order of the commands.
  bool interrupted = false;  ///< This process got SIGINT or SIGTERM, and passed it on.
};

/// Starts the commands and waits for all. None outlives this process, even after SIGKILL. Once one
/// has failed, the others get a few seconds to say why and are then killed.
Outcome run_processes(const std::vector<Command>& commands);

/// Runs one command as if the shell had: signals for this process are passed on, and it is the
/// command that decides whether and when to stop. It does not outlive this process.
Exit run_in_foreground(const Command& command);

}  // namespace weft::record
