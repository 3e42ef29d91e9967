#pragma once

#include <filesystem>
#include <span>

#include "profiler/calls/evidence.h"
#include "profiler/import/input_files.h"
#include "storage/model/progress.h"

namespace weft::readers {

/// Reads the flight-recorder dumps in these files, folders or archives. Where there is none, it
/// reads the NCCL watchdog's lines in the other files. Throws Error(kBadInput) if there is neither.
calls::Evidence read_evidence(std::span<const std::filesystem::path> paths,
                              const model::Progress& progress = {});

/// Whether one of the files is a dump, or a log with a timeout. Pipes are not looked at.
bool holds_hang_evidence(const std::vector<InputFile>& files);

}  // namespace weft::readers
