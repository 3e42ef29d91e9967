#pragma once

#include <vector>

#include "profiler/cli/verb.h"

namespace weft::cli {

/// Fills in the options of the verb that the command line names and runs it, or prints help.
/// Returns the exit code. Bad usage is Error(kInvalidArgument).
int run_command_line(const std::vector<Verb>& verbs, int argc, const char* const* argv);

}  // namespace weft::cli
