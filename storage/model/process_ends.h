#pragma once

#include "storage/model/run.h"

/// What a recorded run keeps, in its attributes, of how its processes ended.
namespace weft::model {

/// Run: only a part of the program was captured.
inline constexpr const char* kBoundedCapture = "bounded_capture";
/// Rank: when `weft record` got Ctrl-C or the like, if the rank still ran then.
inline constexpr const char* kStopSignal = "stop_signal_ns";
/// Rank: for each process, "ID=NS" if it ended then, or "ID>NS" if it was last seen running then.
inline constexpr const char* kProcessEnds = "process_ends_ns";

struct ProcessEnd {
  std::int64_t ns = 0;
  bool has_ended = false;  ///< Or else the capture ended first.
};

void add_process_end(Rank& rank, std::uint32_t process_id, ProcessEnd end);

/// `process_id` is a track's. These two are empty if the capture does not tell.
std::optional<ProcessEnd> process_end(const Rank& rank, std::string_view process_id);
std::optional<std::int64_t> stop_signal_ns(const Rank& rank);

}  // namespace weft::model
