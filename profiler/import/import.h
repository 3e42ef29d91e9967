#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "storage/model/progress.h"
#include "storage/model/run.h"

namespace weft::readers {

/// Reads trace files, or folders of them, as the ranks of one run named after the first path.
/// The path "-" is standard input.
/// Formats are told apart by content. Throws Error(kBadInput), naming the file and the cure.
model::Run read_run(std::span<const std::filesystem::path> paths,
                    const model::Progress& progress = {},
                    model::Loading loading = model::Loading::kWhole);

/// Makes one run of those that several hosts imported, as if their files had been read together.
/// Each of `parts` loads one. Its ranks may be on disk, as under Loading::kOnDemand.
model::Run join_parts(const std::vector<std::function<model::Run()>>& parts);

}  // namespace weft::readers
