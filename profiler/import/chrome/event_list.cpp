#include "profiler/import/chrome/event_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "profiler/import/json/repair.h"

// The strict parser gets windows of many events. Some damage makes it reject a window whole, so the
// window shrinks until the damaged event is next, and grows again after the repair.
namespace weft::readers {
namespace {

// Room for a few events. Below it they are read one at a time.
constexpr std::size_t kSmallestWindowBytes = 1 << 10;
// Under kMaxJsonStringBytes, so that only the repair need check that limit.
constexpr std::size_t kLargestWindowBytes = 4 << 20;
// With its copy and its index, this much stays in a core's own cache.
constexpr std::size_t kCachedWindowBytes = 64 << 10;

class ListReader {
 public:
  ListReader(std::string_view text, std::uint64_t offset, Sequel sequel, EventBatch& batch)
      : text_(text), offset_(offset), sequel_(sequel), batch_(&batch) {}

  ListProgress run() {
    while (true) {
      // Between events, a comma more or less changes no meaning.
      at_ = std::min(text_.find_first_not_of(", \n\r\t", at_), text_.size());
      if (at_ == text_.size()) return {is_last() ? ListStop::kCutOff : ListStop::kMoreText, at_};
      if (text_[at_] == '{' && read_window()) continue;
      if (const auto stop = read_carefully()) return {*stop, at_};
    }
  }

 private:
  bool is_last() const { return sequel_ == Sequel::kNothing; }

  /// The length of the window at `at_`, less its last comma; 0 if no event seems to end in it.
  std::size_t events_in_window(std::size_t window_bytes) const {
    std::string_view window = text_.substr(at_, window_bytes);
    if (sequel_ != Sequel::kEventStart || at_ + window.size() < text_.size() ||
        !trim_space_end(window).ends_with(',')) {
      const std::size_t cut = last_likely_event_start(window);
      if (cut == std::string_view::npos) return 0;
      window = window.substr(0, cut);
    }
    return trim_space_end(window).size() - 1;
  }

  bool read_window() {
    while (window_bytes_ >= kSmallestWindowBytes) {
      std::size_t bytes = events_in_window(std::min(window_bytes_, kCachedWindowBytes));
      if (bytes == 0 && window_bytes_ > kCachedWindowBytes) bytes = events_in_window(window_bytes_);
      if (bytes == 0) return false;
      const std::size_t parsed = parse_events(text_.substr(at_, bytes), offset_ + at_, *batch_);
      at_ += parsed;
      window_bytes_ =
          parsed == bytes ? std::min(2 * window_bytes_, kLargestWindowBytes) : bytes / 4;
      if (parsed > 0) return true;
    }
    return false;
  }

  /// Deals with what is next, and returns nothing if the list goes on.
  std::optional<ListStop> read_carefully() {
    PartialText text(text_.substr(at_), is_last());
    if (text[0] == ']' && ends_list(text)) {
      if (text.needs_more()) return ListStop::kMoreText;
      ++at_;
      return ListStop::kEnded;
    }
    std::optional<RepairedValue> event;
    if (text[0] == '{') event = repair_value(text, 0, ValueRole::kEvent, offset_ + at_);
    if (text.needs_more()) return ListStop::kMoreText;
    if (!event || parse_events(event->json, offset_ + at_, *batch_) == 0) return set_aside(text);
    if (event->damage != nullptr) {
      batch_->warn("repaired_event", offset_ + at_,
                   fmt::format("has {}, and was repaired", event->damage));
    }
    at_ += event->end;
    window_bytes_ = std::min(window_bytes_ + 2 * event->end, kLargestWindowBytes);
    return std::nullopt;
  }

  /// A bracket that more of an event, or another event, follows is debris from a damaged one.
  static bool ends_list(PartialText& text) {
    std::size_t at = text.after_space(1);
    if (text[at] == ']') return false;
    std::size_t braces = 0;
    for (; text[at] == '}'; at = text.after_space(at + 1)) ++braces;
    if (text[at] != ',') return true;
    at = text.after_space(at + 1);
    return braces == 0 && !text.starts_event(at) && !text.has_event_key(at);
  }

  std::optional<ListStop> set_aside(PartialText& text) {
    std::size_t end = text.has_header_key(0) ? 0 : 1;
    while (!text.ends_at(end) && !text.starts_event(end) && !text.has_header_key(end)) ++end;
    const bool is_header = text.has_header_key(end);
    if (text.needs_more()) return ListStop::kMoreText;
    const bool is_rest = text.ends_at(end);
    if (is_rest && !closes_document(text.between(0, end))) return ListStop::kCutOff;
    batch_->warn("damaged_event", offset_ + at_,
                 fmt::format("is beyond repair; {} bytes were set aside", end));
    at_ += end;
    if (is_header) return ListStop::kEnded;
    if (!is_rest) return std::nullopt;
    at_ = text_.rfind(']') + 1;
    return ListStop::kEnded;
  }

  static bool closes_document(std::string_view text) {
    text = trim_space_end(text);
    if (text.ends_with('}')) text = trim_space_end(text.substr(0, text.size() - 1));
    if (!text.ends_with(']')) return false;
    text.remove_suffix(1);
    return trim_space_end(text).ends_with('}') || text.ends_with('\n');
  }

  std::string_view text_;
  std::uint64_t offset_;
  Sequel sequel_;
  EventBatch* batch_;
  std::size_t at_ = 0;
  std::size_t window_bytes_ = kLargestWindowBytes;
};

}  // namespace

ListProgress read_event_list(std::string_view text, std::uint64_t offset, Sequel sequel,
                             EventBatch& batch) {
  const ListProgress progress = ListReader(text, offset, sequel, batch).run();
  batch.events.args.seal();
  return progress;
}

}  // namespace weft::readers
