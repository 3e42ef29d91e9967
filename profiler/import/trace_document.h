#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/import/rank_builder.h"

namespace weft::readers {

/// The largest event or header value.
inline constexpr std::size_t kMaxJsonValueBytes = 64 << 20;

/// Follows a Chrome trace file from its first byte to its last, in pieces cut anywhere. It alone
/// knows where in the document a piece lies. This is the careful path: it reads the header and
/// the ends of the event list, and is where damage is located.
class TraceDocument {
 public:
  /// Whether the next byte starts an event, so that a piece parsed ahead of time can be trusted.
  bool is_before_event() const { return place_ == Place::kBeforeEvent && pending_.empty(); }
  /// Takes a piece of `bytes` that holds these events and a comma. Needs is_before_event().
  void accept(const EventBatch& batch, std::size_t bytes);
  /// Takes any piece.
  void feed(std::string_view text);
  model::Run finish() &&;

 private:
  enum class Place : std::uint8_t {
    kStart,
    kBeforeKey,
    kAfterValue,
    kBeforeEvent,
    kAfterEvent,
    kEnd,
  };

  void scan();
  /// Each of these consumes the start of `rest`, or returns false if it needs more text.
  bool step(std::string_view& rest);
  bool read_opening(std::string_view& rest);
  bool read_member(std::string_view& rest);
  bool find_event(std::string_view& rest);
  bool read_separator(std::string_view& rest, char closer, Place next, Place outer);

  Place place_after_events() const { return is_bare_list_ ? Place::kEnd : Place::kAfterValue; }
  void parse_found_events();
  void report_cut_off();
  std::uint64_t offset_of(std::string_view part) const;
  [[noreturn]] void fail(std::string_view at, std::string_view problem) const;

  RankBuilder builder_;
  Place place_ = Place::kStart;
  bool is_bare_list_ = false;
  bool has_event_list_ = false;
  std::string pending_;
  std::uint64_t pending_offset_ = 0;
  std::size_t rescan_bytes_ = 0;
  std::vector<std::string_view> found_events_;  // In `pending_`, and not parsed yet.
};

}  // namespace weft::readers
