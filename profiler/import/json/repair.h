
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "profiler/import/json/scan.h"

/// The tolerant parser. It turns one damaged value into JSON for the strict parser.
namespace weft::readers {

/// Where a value stands, which tells what may follow it.
enum class ValueRole : std::uint8_t { kEvent, kHeader };

struct RepairedValue {
  std::string json;
  std::size_t end = 0;           ///< In the text.
  const char* damage = nullptr;  ///< The first that was mended, as in "a key without a value".
};

/// Reads the value at `at`; valid JSON keeps its meaning. Empty if it is beyond repair. The result
/// counts only unless `text.needs_more()`. Throws BadFile past a limit; `text` starts at byte
/// `offset` of its file.
std::optional<RepairedValue> repair_value(PartialText& text, std::size_t at, ValueRole role,
                                          std::uint64_t offset);

}  // namespace weft::readers
