#pragma once

#include <chrono>
#include <span>
#include <string>

#include "core/hang/call_ring.h"

namespace weft::core {

/// What one rank knows of one of its groups.
struct GroupCalls {
  std::uint64_t id = 0;
  std::string name;
  int rank = 0;
  std::vector<int> global_ranks;
  std::chrono::milliseconds timeout{};
  std::vector<LoggedCall> calls;
};

/// One rank's dump, in the JSON format of PyTorch's flight recorder.
std::string dump_json(std::span<const GroupCalls> groups);

}  // namespace weft::core
