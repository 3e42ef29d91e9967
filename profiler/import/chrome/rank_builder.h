
#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "profiler/import/chrome/parser.h"

namespace weft::readers {

/// Each event's place in its file, in four bytes. Places never fall.
class OffsetColumn {
 public:
  void append(std::uint64_t offset);
  std::uint64_t operator[](std::size_t event) const;

 private:
  std::deque<std::uint32_t> low_halves_;
  std::vector<std::size_t> wraps_;  // The first event past each multiple of 4 GiB.
};

/// Gathers the batches and the header of one Kineto file. The header can come last, so the time
/// base and the names of tracks are applied at the end.
class RankBuilder {
 public:
  /// `expected_bytes` is the likely size of the file, or 0.
  explicit RankBuilder(std::uint64_t expected_bytes = 0) : expected_bytes_(expected_bytes) {}

  /// Whether set_header() has a use for this top-level key.
  static bool wants_header(std::string_view key);
  void set_header(std::string_view key, const HeaderValue& value);
  void append(const EventBatch& batch);
  void warn(std::string_view code, std::string_view message) { run_.warn(code, message); }
  void mark_cut_off(std::uint64_t offset);

  /// A run of one rank.
  model::Run finish() &&;

 private:
  void set_distributed_info(const HeaderValue& info);
  void make_room(const EventBatch& batch);
  void name_tracks();

  std::uint64_t expected_bytes_ = 0;
  model::Run run_;
  model::Rank rank_;
  model::LabelTable tracks_;
  std::vector<TrackNote> notes_;
  std::vector<RangeEdge> edges_;
  OffsetColumn offsets_;
  std::int64_t base_ns_ = 0;
};

}  // namespace weft::readers
