#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "storage/model/run.h"
#include "storage/model/temporary.h"

namespace weft::source {

/// A store whose tables have today's figures. Those that an earlier weft saved are derived again:
/// once, in the store itself, or if that is read-only each time, in a temporary copy.
class CurrentStore {
 public:
  explicit CurrentStore(const std::filesystem::path& store);

  const std::filesystem::path& file() const { return file_; }
  const std::vector<model::Warning>& warnings() const { return warnings_; }

 private:
  std::filesystem::path file_;
  std::optional<model::Temporary> folder_;
  std::vector<model::Warning> warnings_;
};

}  // namespace weft::source
