
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "profiler/import/chrome/event_batch.h"

/// The strict parser. It accepts valid JSON only, and can be called from many threads.
namespace weft::readers {

/// Adds events with commas between them, found at `offset` in their file, to `batch`. Stops before
/// the first that is not valid, or earlier, and returns how much of `text` it took.
std::size_t parse_events(std::string_view text, std::uint64_t offset, EventBatch& batch);

struct HeaderValue {
  std::string text;           ///< A string's content, nothing for null, or else one line of JSON.
  model::Attributes members;  ///< An object's scalars.
};

std::optional<HeaderValue> parse_header_value(std::string_view text);

}  // namespace weft::readers
