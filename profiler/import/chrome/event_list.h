
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "profiler/import/chrome/event_batch.h"

namespace weft::readers {

/// What comes after a piece of text.
enum class Sequel : std::uint8_t { kUnknown, kEventStart, kNothing };

enum class ListStop : std::uint8_t {
  kMoreText,  ///< It goes on, with an event or its end.
  kEnded,     ///< Past its closing bracket, or at a header key where damage hid the bracket.
  kCutOff,
};

struct ListProgress {
  ListStop stop = ListStop::kMoreText;
  std::size_t bytes = 0;  ///< Of the text, that are dealt with.
};

/// Adds events with commas between them, found at `offset` in their file, to `batch`. Stops before
/// the first that is not valid, or earlier, and returns how much of `text` it took.
std::size_t parse_events(std::string_view text, std::uint64_t offset, EventBatch& batch);

struct HeaderValue {
  std::string text;           ///< A string's content, nothing for null, or else one line of JSON.
  model::Attributes members;  ///< An object's scalars.
};

std::optional<HeaderValue> parse_header_value(std::string_view text);

/// Reads from a list of events into `batch`, mending or setting aside the damaged ones. `text`
/// starts between two events, at byte `offset` of its file.
/// Can be called from many threads. Throws BadFile past a limit.
ListProgress read_event_list(std::string_view text, std::uint64_t offset, Sequel sequel,
                             EventBatch& batch);

}  // namespace weft::readers
