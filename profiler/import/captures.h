#pragma once

#include <filesystem>

#include "storage/model/run.h"

/// What follows from seeing the files of a job side by side.
namespace weft::readers {

std::filesystem::path file_of(const model::Rank& rank);
bool is_cut_off(const model::Rank& rank);

/// Its number, or else the one in the name of its file, if it has that file to itself.
std::optional<int> likely_number(const model::Rank& rank);

struct CaptureExtent {
  std::int64_t start_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t end_ns = std::numeric_limits<std::int64_t>::min();
  std::string process_id;  ///< Empty without host events.
};

CaptureExtent extent_of_capture(const model::Rank& rank, const model::LabelTable& labels);

/// Appends the events of `other`, whose args are sealed, and the tracks that are new.
void append_events(model::Rank& rank, const model::Rank& other);

/// Appends `later` to `rank` if it is another capture by the same process, at another time.
bool join_capture(model::Rank& rank, const model::Rank& later, const model::LabelTable& labels);

/// A file that is cut off has usually lost its time base. It gets the one that all others state.
void lend_time_base(model::Run& run);

/// Warns if the run holds only some ranks of its job.
void check_for_missing_ranks(model::Run& run);

}  // namespace weft::readers
