#include "profiler/import/trace_document.h"

#include <fmt/core.h>

#include <utility>

#include "profiler/import/input_error.h"
#include "profiler/import/json_parser.h"
#include "profiler/import/json_scan.h"
#include "storage/model/text.h"

namespace weft::readers {

void TraceDocument::accept(const EventBatch& batch, std::size_t bytes) {
  builder_.append(batch);
  pending_offset_ += bytes;
}

void TraceDocument::feed(std::string_view text) {
  pending_.append(text);
  if (pending_.size() < rescan_bytes_ && pending_.size() <= kMaxJsonValueBytes) return;
  scan();
  if (pending_.size() > kMaxJsonValueBytes) {
    fail(pending_,
         fmt::format("a value runs on for more than {}", model::format_bytes(kMaxJsonValueBytes)));
  }
  // An unfinished value is scanned again from its start. Doubling keeps the total linear.
  rescan_bytes_ = 2 * pending_.size();
}

model::Run TraceDocument::finish() && {
  scan();
  if (!has_event_list_) {
    if (place_ != Place::kEnd) fail(pending_, "the file ends before any event");
    throw NotATrace(
        fmt::format("is JSON but not a trace: it has no traceEvents list. {}", kTraceAdvice));
  }
  if (place_ != Place::kEnd) report_cut_off();
  return std::move(builder_).finish();
}

void TraceDocument::scan() {
  std::string_view rest = pending_;
  do {
    rest = skip_space(rest);
  } while (!rest.empty() && step(rest));
  parse_found_events();
  pending_offset_ = offset_of(rest);
  pending_.erase(0, pending_.size() - rest.size());
}

bool TraceDocument::step(std::string_view& rest) {
  switch (place_) {
    case Place::kStart:
      return read_opening(rest);
    case Place::kBeforeKey:
      return read_member(rest);
    case Place::kAfterValue:
      return read_separator(rest, '}', Place::kBeforeKey, Place::kEnd);
    case Place::kBeforeEvent:
      return find_event(rest);
    case Place::kAfterEvent:
      return read_separator(rest, ']', Place::kBeforeEvent, place_after_events());
    case Place::kEnd:
      break;
  }
  fail(rest, "more text follows the end of the document");
}

bool TraceDocument::read_opening(std::string_view& rest) {
  if (rest[0] == kUtf8Mark[0] && rest.size() < kUtf8Mark.size()) return false;
  if (rest.starts_with(kUtf8Mark)) {
    rest.remove_prefix(kUtf8Mark.size());
    return true;
  }
  if (rest[0] != '{' && rest[0] != '[') fail(rest, "expected '{' or '['");
  has_event_list_ = is_bare_list_ = rest[0] == '[';
  place_ = is_bare_list_ ? Place::kBeforeEvent : Place::kBeforeKey;
  rest.remove_prefix(1);
  return true;
}

bool TraceDocument::read_member(std::string_view& rest) {
  if (rest[0] == '}') {
    place_ = Place::kAfterValue;
    return true;
  }
  const ScannedValue quoted = scan_value(rest);
  if (rest[0] != '"' || quoted.extent == Extent::kBroken) fail(rest, "expected a key in quotes");
  if (quoted.extent == Extent::kUnfinished) return false;
  const std::string_view key = rest.substr(1, quoted.bytes - 2);
  std::string_view value = skip_space(rest.substr(quoted.bytes));
  if (value.empty()) return false;
  if (value[0] != ':') fail(value, "expected ':'");
  value = skip_space(value.substr(1));
  if (value.empty()) return false;

  if (key == "traceEvents") {
    has_event_list_ = true;
    if (value[0] != '[') fail(value, "traceEvents is not a list");
    place_ = Place::kBeforeEvent;
    rest = value.substr(1);
    return true;
  }
  const ScannedValue scanned = scan_value(value);
  if (scanned.extent == Extent::kUnfinished) return false;
  if (scanned.extent == Extent::kBroken) fail(value, "a header value is not valid JSON");
  if (RankBuilder::wants_header(key)) {
    const auto parsed = parse_header_value(value.substr(0, scanned.bytes));
    if (!parsed) fail(value, fmt::format("{} is not valid JSON", key));
    builder_.set_header(key, *parsed);
  }
  place_ = Place::kAfterValue;
  rest = value.substr(scanned.bytes);
  return true;
}

bool TraceDocument::find_event(std::string_view& rest) {
  if (rest[0] != ']') {
    const ScannedValue event = scan_value(rest);
    if (rest[0] != '{' || event.extent == Extent::kBroken) {
      parse_found_events();  // The damage may have begun earlier.
      fail(rest, "an event is not a valid JSON object");
    }
    if (event.extent == Extent::kUnfinished) return false;
    found_events_.push_back(rest.substr(0, event.bytes));
    rest.remove_prefix(event.bytes);
  }
  place_ = Place::kAfterEvent;
  return true;
}

bool TraceDocument::read_separator(std::string_view& rest, char closer, Place next, Place outer) {
  if (rest[0] != ',') {
    parse_found_events();
    if (rest[0] != closer) fail(rest, fmt::format("expected ',' or '{}'", closer));
  }
  place_ = rest[0] == ',' ? next : outer;
  rest.remove_prefix(1);
  return true;
}

void TraceDocument::parse_found_events() {
  const std::vector<std::string_view> events = std::exchange(found_events_, {});
  if (events.empty()) return;
  const std::string_view all(events.front().data(), events.back().data() + events.back().size());
  if (const auto batch = parse_events(all, offset_of(all))) return builder_.append(*batch);
  for (const std::string_view event : events) {
    const auto batch = parse_events(event, offset_of(event));
    if (!batch) {
      fail(event, fmt::format("an event is not valid JSON, or nests over {} deep", kMaxJsonDepth));
    }
    builder_.append(*batch);
  }
}

void TraceDocument::report_cut_off() {
  // A lost quote or bracket also leaves a value open, but with further events inside it.
  if (place_ == Place::kBeforeEvent && last_likely_event_start(pending_) != std::string::npos) {
    fail(pending_, "an event never ends");
  }
  builder_.warn("cut_off", fmt::format("the file is cut off; it was read up to byte {}. Later "
                                       "events, and perhaps its rank and time base, are missing",
                                       pending_offset_));
}

std::uint64_t TraceDocument::offset_of(std::string_view part) const {
  return pending_offset_ + (part.data() - pending_.data());
}

void TraceDocument::fail(std::string_view at, std::string_view problem) const {
  if (!has_event_list_ && pending_.find("\"traceEvents\"") == std::string::npos) {
    throw NotATrace(
        fmt::format("is not a trace: at byte {}, {}. {}", offset_of(at), problem, kTraceAdvice));
  }
  throw BadFile(fmt::format("is damaged at byte {}: {}. Mend it there, or export the trace again.",
                            offset_of(at), problem));
}

}  // namespace weft::readers
