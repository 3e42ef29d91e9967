#pragma once

#include "storage/model/run.h"

/// What follows from seeing the files of a job side by side.
namespace weft::readers {

/// Appends `later` to `rank` if it is another capture by the same process, at another time.
bool join_capture(model::Rank& rank, const model::Rank& later, const model::LabelTable& labels);

/// A file that is cut off has usually lost its time base. It gets the one that all others state.
void lend_time_base(model::Run& run);

/// Warns if the run holds only some ranks of its job.
void check_for_missing_ranks(model::Run& run);

}  // namespace weft::readers
