#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace weft::store {

/// Null, a number, or valid UTF-8. A blob is spelled in hexadecimal.
using Value = std::variant<std::monostate, std::int64_t, double, std::string>;

struct QuerySink {
  std::function<void(const std::vector<std::string>& names)> columns;  ///< Once, before any row.
  std::function<void(std::span<const Value> values)> row;
};

/// Runs one statement that only reads, with `events` and `args` among the tables. Wrong SQL, and
/// any that could write to this or another file, is Error(kInvalidArgument).
void query(const std::filesystem::path& file, const std::string& sql, const QuerySink& sink);

}  // namespace weft::store
