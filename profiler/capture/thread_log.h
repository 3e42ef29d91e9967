#pragma once

#include <cstdint>
#include <vector>

#include "profiler/capture/chunk_writer.h"
#include "profiler/capture/clock.h"

namespace weft::capture {

/// What the end of a range must do.
struct OpenRange {
  bool is_recorded = false;
  bool is_capture_range = false;
};

/// What one thread records. Writing takes no lock until a chunk is full.
class ThreadLog {
 public:
  ThreadLog(SpoolFile& file, const TickClock& clock);

  /// Writes a record stamped with the present.
  template <typename... Parts>
  void write(spool::RecordType type, std::uint32_t domain, const Parts&... parts) {
    const std::uint64_t ticks = clock_.now();
    writer_.write(type, domain, ticks, parts...);
    if (ticks >= next_clock_point_ticks_) write_clock_point();
  }

  /// The pushed ranges of a domain that are open, innermost last.
  std::vector<OpenRange>& stack(std::uint32_t domain) {
    for (Stack& stack : stacks_) {
      if (stack.domain == domain) return stack.ranges;
    }
    stacks_.push_back({domain, {}});
    return stacks_.back().ranges;
  }

  /// A forked child may pop its parent's ranges, which are the parent's to record.
  void inherit_ranges(const ThreadLog& parent);

 private:
  struct Stack {
    std::uint32_t domain;
    std::vector<OpenRange> ranges;
  };

  [[gnu::noinline]] void write_clock_point();

  ChunkWriter writer_;
  TickClock clock_;
  std::uint64_t start_ticks_;
  std::uint64_t next_clock_point_ticks_ = 0;
  std::vector<Stack> stacks_;
};

}  // namespace weft::capture
