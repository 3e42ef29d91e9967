#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "storage/model/run.h"
#include "storage/sqlite/database.h"

namespace weft::store {

/// Empty if there is no store yet: no file, or one without content. Never creates or changes one.
/// Throws Error(kBadInput) for a file that is foreign or newer.
std::optional<Database> open_to_read(const std::filesystem::path& file);

/// Throws what open_to_write() would, and changes nothing.
void check_writable(const std::filesystem::path& file);

/// Creates the store or brings it to the current format. Also refuses one that is damaged.
Database open_to_write(const std::filesystem::path& file);

/// Guards the rows that give a run's events their meaning, as zstd's checksums guard the events.
std::int64_t description_checksum(const model::Run& run);

}  // namespace weft::store
