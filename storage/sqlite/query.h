#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "storage/model/value.h"

namespace weft::store {

/// A query's text is valid UTF-8, and a blob is spelled in hexadecimal.
using model::Value;

struct QuerySink {
  std::function<void(const std::vector<std::string>& names)> columns;  ///< Once, before any row.
  std::function<void(std::span<const Value> values)> row;
};

/// Runs one statement that only reads, with `events` and `args` among the tables. Wrong SQL, and
/// any that could write to this or another file, is Error(kInvalidArgument).
void query(const std::filesystem::path& file, const std::string& sql, const QuerySink& sink);

}  // namespace weft::store
