#pragma once

#include "profiler/import/ranks/building.h"
#include "storage/sqlite/spill.h"

/// The passes that turn what the files hold into the run's ranks. numbering.cpp has their order.
namespace weft::readers {

// devices.cpp: a rank is one device, and a file may hold several.

/// For ranks with the attributes "process" and "device". A process that only touches a device is no
/// rank there: those events join the rank of its own device. Returns whether any did.
bool fold_stray_ranks(model::Run& run);

/// Splits each rank of a Kineto run that was merged from several, or that drives several devices.
void split_device_ranks(model::Run& run);

/// "4000" of "[TP01] 4000", which is how SGLang's merged file writes a process.
std::string_view unmerged_process_id(std::string_view id);

// captures.cpp: which files are the same capture, the same process, or no rank at all.

struct CaptureExtent {
  std::int64_t start_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t end_ns = std::numeric_limits<std::int64_t>::min();
  std::string process_id;  ///< Empty without host events.
};

CaptureExtent extent_of_capture(const model::Rank& rank, const model::LabelTable& labels);

/// A file that is cut off has usually lost its time base. It gets the one that all others state.
void lend_time_base(model::Run& run, store::Spill& spill);

/// Keeps one of the ranks that hold the same capture: a copy, a converted or merged file, or an
/// export beside the original. The one with most work stays, and else the one with the shortest
/// name. Returns the others.
std::vector<model::Rank> take_copies(model::Run& run);

/// A server's front end is profiled beside its workers, and has neither a rank nor a device.
void drop_front_ends(model::Run& run);

/// Joins the captures that one process made at different times.
void join_captures(model::Run& run, store::Spill& spill);

// numbers.cpp

/// Numbers ranks by their places and their files' names, tells jobs apart, and sorts by number.
void settle_numbers(model::Run& run);

/// Warns if the run holds only some ranks of its job.
void check_for_missing_ranks(model::Run& run);

}  // namespace weft::readers
