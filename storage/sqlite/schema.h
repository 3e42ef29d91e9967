#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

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

/// Applies the steps that the store lacks, all or none. Step N leads from format N to N + 1.
void migrate(Database& database, std::span<const char* const> steps);

/// For a connection that another program opened. Throws unless this weft can read it as a store.
void check_is_store(Database& database);

/// Mixes a word into a hash. It tells contents apart; it does not resist forgery.
constexpr std::uint64_t stir(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return (hash ^ hash >> 32U) + 1;
}

/// Equal for runs whose ranks have the same numbers, and events of the same names and times. The
/// files' names, order and compression play no part.
std::int64_t fingerprint(const model::Run& run);

/// Guards the rows that give a run's events their meaning, as zstd's checksums guard the events.
std::int64_t description_checksum(const model::Run& run);

}  // namespace weft::store
