#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "storage/sqlite/database.h"
#include "storage/sqlite/run_info.h"

/// Finding and describing runs in an open store.
namespace weft::store {

std::optional<std::int64_t> find_run_id(Database& database, std::string_view name_or_id);

RunInfo read_run_info(Database& database, std::int64_t id);

model::Attributes read_attributes(Statement& keys_and_values);

/// Throws Error(kInvalidArgument) unless is_run_name().
void check_run_name(std::string_view name);

[[noreturn]] void throw_no_such_run(const std::filesystem::path& file, std::string_view name_or_id);

}  // namespace weft::store
