#pragma once

#include <set>

#include "profiler/analysis/hang/recorded/ranges.h"

namespace weft::hang {

/// How a recorded job came to its end. A dump is taken of a job that is known to hang, but a
/// recording may as well be of one that was interrupted at work.
struct JobStop {
  enum class Kind : std::uint8_t {
    kMoving,   ///< It ended, or was stopped, while no rank had waited for long.
    kStalled,  ///< A rank waited for long.
    kFailed,   ///< The library gave a call up at once, as it does when ranks differ or one ends.
  };

  Kind kind = Kind::kMoving;
  std::set<int> ended;  ///< The ranks whose processes had ended before the others were stopped.
};

/// Also takes out of the job what its stopping caused: the calls that began later, and the ends of
/// those that were cut off.
JobStop rewind_to_stop(RecordedJob& job);

}  // namespace weft::hang
