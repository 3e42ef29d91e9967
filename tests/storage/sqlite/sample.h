#pragma once

#include <filesystem>
#include <string>

#include "storage/sqlite/store.h"

namespace weft::store {

/// Rank 3 with `count` events, then an empty rank without a number.
model::Run sample_run(std::size_t count);

/// A table whose columns have one value each, and `rank_index` counting its rows.
DerivedTable sample_table(std::string name, std::size_t rows,
                          const std::map<std::string, model::Value>& values);
/// Only `ranks`. The run must outlive it.
DerivedTables sample_tables(const model::Run& run);

std::int64_t save_to(const std::filesystem::path& file, model::Run run,
                     const model::Progress& progress = {});

/// All that a run holds but its name, for comparing.
std::string describe(const model::Run& run);
std::string describe_stored(const std::filesystem::path& file, const char* name);

}  // namespace weft::store
