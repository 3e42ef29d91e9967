#include "profiler/import/chrome/document.h"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "profiler/import/input_error.h"
#include "profiler/import/json/repair.h"
#include "profiler/import/ranks/building.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

/// torch.profiler sees no thread but the caller's, and takes no events from outside. So weft.torch
/// puts each call's in a top-level list of its own, under a key that starts like this.
constexpr std::string_view kWeftEventsKey = "weftEvents";

}  // namespace

void TraceDocument::accept(const EventBatch& batch, std::size_t bytes) {
  builder_.append(batch);
  pending_offset_ += bytes;
}

void TraceDocument::feed(std::string_view text, Sequel sequel) {
  pending_.append(text);
  if (pending_.size() < rescan_bytes_ && pending_.size() <= kMaxJsonValueBytes) return;
  scan(sequel);
  if (pending_.size() > kMaxJsonValueBytes) {
    const std::string problem = "runs on for over " + model::format_bytes(kMaxJsonValueBytes);
    if (has_event_list_) throw_past_limit(pending_offset_, problem);
    reject_document(fmt::format("the value at byte {} {}", pending_offset_, problem));
  }
  // An unfinished value is scanned again from its start. Doubling keeps the total linear.
  rescan_bytes_ = 2 * pending_.size();
}

model::Run TraceDocument::finish() && {
  scan(Sequel::kNothing);
  if (place_ == Place::kOutside || place_ == Place::kIgnored) return std::move(run_);
  if (!has_event_list_) {
    reject_document(fmt::format("it is cut off or no JSON at byte {}, before any traceEvents list",
                                pending_offset_));
    return std::move(run_);
  }
  if (!is_unbracketed_ || !pending_.empty()) builder_.mark_cut_off(pending_offset_);
  end_document();
  return std::move(run_);
}

void TraceDocument::scan(Sequel sequel) {
  std::string_view rest = pending_;
  do {
    rest = skip_space(rest);
  } while (!rest.empty() && step(rest, sequel));
  pending_offset_ = offset_of(rest);
  pending_.erase(0, pending_.size() - rest.size());
}

bool TraceDocument::step(std::string_view& rest, Sequel sequel) {
  PartialText text(rest, sequel == Sequel::kNothing);
  switch (place_) {
    case Place::kOutside:
      return read_opening(rest, text);
    case Place::kHeader:
      return read_member(rest, text);
    case Place::kEvents:
      return read_events(rest, sequel);
    case Place::kIgnored:
      rest.remove_prefix(rest.size());
      break;
    case Place::kCutOff:
      break;
  }
  return false;
}

bool TraceDocument::read_opening(std::string_view& rest, PartialText& text) {
  const bool has_mark =
      text[0] == kUtf8Mark[0] && text[1] == kUtf8Mark[1] && text[2] == kUtf8Mark[2];
  const std::size_t key = text[0] == '{' ? text.after_space(1) : 0;
  // One event a line, as jq -c prints them. Other keys begin logs and settings as well.
  const bool is_event =
      key > 0 && text.has_event_key(key) && rest.substr(key).starts_with(R"("ph")");
  if (text.needs_more()) return false;
  document_offset_ = offset_of(rest);
  if (has_mark) {
    rest.remove_prefix(kUtf8Mark.size());
  } else if (rest[0] == '{' || rest[0] == '[') {
    has_event_list_ = is_bare_list_ = rest[0] == '[' || is_event;
    place_ = is_bare_list_ ? Place::kEvents : Place::kHeader;
    is_unbracketed_ = is_event;
    if (!is_event) rest.remove_prefix(1);
  } else {
    reject_document(fmt::format("expected '{{' or '[' at byte {}", document_offset_));
  }
  return true;
}

bool TraceDocument::read_member(std::string_view& rest, PartialText& text) {
  if (rest[0] == ',' || rest[0] == '}') {
    if (rest[0] == '}') end_document();
    rest.remove_prefix(1);
    return true;
  }
  if (rest[0] != '"') return skip_damaged_member(rest, text);
  const std::size_t key_end = text.next_quote(1);
  const std::size_t colon = text.after_space(key_end + 1);
  if (text[colon] != ':') return skip_damaged_member(rest, text);
  const std::string_view key = text.between(1, key_end);
  const std::size_t start = text.after_space(colon + 1);
  if (text.ends_at(start)) return false;

  if (key == "traceEvents") {
    if (text[start] != '[') {
      throw BadFile(fmt::format("traceEvents, at byte {}, is not a list. Export the trace again.",
                                offset_of(rest)));
    }
    has_event_list_ = true;
    place_ = Place::kEvents;
    rest.remove_prefix(start + 1);
    return true;
  }
  std::optional<RepairedValue> value;
  try {
    value = repair_value(text, start, ValueRole::kHeader, offset_of(rest));
  } catch (const BadFile& error) {
    if (has_event_list_) throw;
    throw NotATrace(error.what());  // For all that is known, it is some other JSON in the folder.
  }
  if (!value) return skip_damaged_member(rest, text);
  if (text.needs_more()) return false;
  if (value->damage != nullptr) {
    builder_.warn("repaired_header", fmt::format("the header value at byte {} has {}, and was "
                                                 "repaired",
                                                 offset_of(rest), value->damage));
  }
  if (key.starts_with(kWeftEventsKey) && value->json.starts_with('[')) {
    EventBatch batch;
    read_event_list(rest.substr(start + 1, value->end - start - 1), offset_of(rest) + start + 1,
                    Sequel::kNothing, batch);
    builder_.append_dated(batch);
  }
  builder_.set_header(key, value->json);
  rest.remove_prefix(value->end);
  return true;
}

bool TraceDocument::skip_damaged_member(std::string_view& rest, PartialText& text) {
  std::size_t end = 1;
  while (!text.ends_at(end) && !text.has_header_key(end)) ++end;
  if (text.ends_at(end) || text.needs_more()) return false;
  builder_.warn("damaged_header", fmt::format("the header is beyond repair at byte {}; {} bytes "
                                              "were set aside",
                                              offset_of(rest), end));
  rest.remove_prefix(end);
  return true;
}

bool TraceDocument::read_events(std::string_view& rest, Sequel sequel) {
  EventBatch batch;
  const ListProgress progress = read_event_list(rest, offset_of(rest), sequel, batch);
  builder_.append(batch);
  rest.remove_prefix(progress.bytes);
  if (progress.stop == ListStop::kCutOff) place_ = Place::kCutOff;
  if (progress.stop != ListStop::kEnded) return false;
  place_ = Place::kHeader;
  if (is_bare_list_) end_document();
  return true;
}

void TraceDocument::end_document() {
  if (!has_event_list_) return reject_document("it is JSON with no traceEvents list");
  model::Run part = std::exchange(builder_, RankBuilder()).finish();
  if (!is_first_document_ && part.event_count() == 0) part.ranks.clear();
  merge_runs(std::move(part), run_);
  place_ = Place::kOutside;
  has_event_list_ = is_first_document_ = false;
}

std::uint64_t TraceDocument::offset_of(std::string_view part) const {
  return pending_offset_ + (part.data() - pending_.data());
}

void TraceDocument::reject_document(std::string_view problem) {
  if (is_first_document_) {
    throw NotATrace(fmt::format("is not a trace: {}. {}", problem, kTraceAdvice));
  }
  run_.warn("trailing_text", fmt::format("what follows the trace, from byte {}, is no trace and "
                                         "was set aside",
                                         document_offset_));
  place_ = Place::kIgnored;
}

}  // namespace weft::readers
