#pragma once

#include <string>

#include "profiler/replay/replay.h"

namespace weft::cli {

/// The summary of a replay that finished.
std::string replay_text(const replay::Replay& done);

/// The same with every call. It is written in pieces, as it can be far larger than the plan.
void print_replay_json(const replay::Replay& done);

}  // namespace weft::cli
