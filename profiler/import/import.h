#pragma once

#include <filesystem>
#include <span>

#include "storage/model/progress.h"
#include "storage/model/run.h"

namespace weft::readers {

/// Reads trace files, or folders of them, as the ranks of one run named after the first path.
/// The path "-" is standard input.
/// Formats are told apart by content. Throws Error(kBadInput), naming the file and the cure.
model::Run read_run(std::span<const std::filesystem::path> paths,
                    const model::Progress& progress = {});

}  // namespace weft::readers
