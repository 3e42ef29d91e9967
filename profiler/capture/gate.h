#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// The one switch that says whether the capture is on: `--delay`, `--duration` and
/// `--capture-range` together. Any thread may ask. What begins while it is on is kept whole.
namespace weft::capture {

/// Reads the bounds from the environment. start_recorder() calls it.
void start_gate(const std::string& folder);

/// False if the capture is always on.
extern constinit bool capture_is_bounded;

bool is_within_bounds();

inline bool capture_is_on() { return !capture_is_bounded || is_within_bounds(); }

/// The switch at an earlier CLOCK_MONOTONIC time, for records that arrive late. Device work is
/// judged by the time of its launch, since it may run after the range that queued it has ended.
bool capture_was_on(std::int64_t monotonic_ns);

/// Whether the capture is on, or its delay is about to end.
bool capture_is_due();

/// False if the capture is due. Otherwise the process may stop tracing its GPUs, and must call
/// end_pause() as soon as it traces them again: whoever opens the capture range waits for that.
bool try_to_pause();
void end_pause();

/// Empty if there is no capture range.
std::string_view capture_range_name();

/// False if the range comes too early to count. Otherwise leave_capture_range() must follow.
bool enter_capture_range();
void leave_capture_range();

}  // namespace weft::capture
