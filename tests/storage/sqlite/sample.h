#pragma once

#include <filesystem>
#include <string>

#include "storage/sqlite/store.h"

namespace weft::store {

/// Rank 3 with `count` events, then an empty rank without a number.
model::Run sample_run(std::size_t count);

std::int64_t save_to(const std::filesystem::path& file, model::Run run,
                     const model::Progress& progress = {});

/// All that a run holds but its name, for comparing.
std::string describe(const model::Run& run);
std::string describe_stored(const std::filesystem::path& file, const char* name);

}  // namespace weft::store
