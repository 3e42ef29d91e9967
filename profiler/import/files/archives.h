#pragma once

#include <functional>

#include "profiler/import/input_files.h"
#include "storage/model/run.h"

namespace weft::readers {

/// Calls `read` on `files`, with each archive replaced by what it holds. That lies in a temporary
/// folder, but the run and any Error name the archive. Throws Error(kBadInput).
model::Run read_unpacked(const std::vector<InputFile>& files,
                         const std::function<model::Run(const std::vector<InputFile>&)>& read);

}  // namespace weft::readers
