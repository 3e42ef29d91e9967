
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "profiler/import/chrome/event_list.h"
#include "profiler/import/chrome/rank_builder.h"
#include "profiler/import/json/scan.h"

namespace weft::readers {

/// Follows a Chrome trace file from its first byte to its last, in pieces cut anywhere. It alone
/// knows where in the document a piece lies. Documents that follow each other are a rank each.
class TraceDocument {
 public:
  /// `expected_bytes` is the likely size of the file, or 0.
  explicit TraceDocument(std::uint64_t expected_bytes = 0) : builder_(expected_bytes) {}

  /// Whether the next byte lies between events, so that a piece read ahead of time can be trusted.
  bool is_before_event() const { return place_ == Place::kEvents && pending_.empty(); }
  /// Takes the events of the next `bytes`. Needs is_before_event().
  void accept(const EventBatch& batch, std::size_t bytes);
  /// Takes any piece.
  void feed(std::string_view text, Sequel sequel);
  model::Run finish() &&;

 private:
  enum class Place : std::uint8_t { kOutside, kHeader, kEvents, kCutOff, kIgnored };

  void scan(Sequel sequel);
  /// Each of these consumes the start of `rest`, or returns false if it needs more text.
  bool step(std::string_view& rest, Sequel sequel);
  bool read_opening(std::string_view& rest, PartialText& text);
  bool read_member(std::string_view& rest, PartialText& text);
  bool skip_damaged_member(std::string_view& rest, PartialText& text);
  bool read_events(std::string_view& rest, Sequel sequel);

  void end_document();
  std::uint64_t offset_of(std::string_view part) const;
  void reject_document(std::string_view problem);

  model::Run run_;  // Of the documents that have ended.
  RankBuilder builder_;
  Place place_ = Place::kOutside;
  bool is_bare_list_ = false;
  bool is_unbracketed_ = false;
  bool has_event_list_ = false;
  bool is_first_document_ = true;
  std::uint64_t document_offset_ = 0;
  std::string pending_;
  std::uint64_t pending_offset_ = 0;
  std::size_t rescan_bytes_ = 0;
};

}  // namespace weft::readers
