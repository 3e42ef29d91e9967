#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/schedule/plan.h"

namespace weft::core {

enum class FlawKind : std::uint8_t {
  kMalformed,  ///< A step that no engine could run, or rows sent and received that differ in
               ///< number.
  kDeadlock,
  kRace,       ///< Two steps touch the same rows, one of them writing, and nothing orders them.
  kUnordered,  ///< Two steps meet other ranks, and nothing says which does so first.
  kUnwritten,  ///< A read of rows that nothing in the call has written.
};

struct Flaw {
  FlawKind kind = FlawKind::kMalformed;
  std::string message;  ///< One line that names the steps.
};

/// Proves, without running it, that the schedule (a plan for each rank) is sound under every
/// timing, or returns its first flaw. It covers two calls back to back, and lets whatever call
/// comes next overwrite kShared as soon as this one has ended on that rank.
std::optional<Flaw> check_schedule(std::span<const Plan> schedule);

}  // namespace weft::core
