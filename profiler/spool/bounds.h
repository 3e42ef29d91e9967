#pragma once

/// The variables that bound a capture. They hold for every process that inherits them.
namespace weft::spool {

/// Nanoseconds since the epoch, so that other hosts understand it. Nothing earlier is captured.
inline constexpr const char* kStartVariable = "WEFT_CAPTURE_START_NS";
/// Nanoseconds from the start, or from the first capture range if one is named.
inline constexpr const char* kDurationVariable = "WEFT_CAPTURE_DURATION_NS";
/// The capture is on only while an NVTX range of this name is open in a process of the same rank.
inline constexpr const char* kRangeVariable = "WEFT_CAPTURE_RANGE";

}  // namespace weft::spool
