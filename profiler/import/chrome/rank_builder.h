
#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "profiler/import/chrome/event_batch.h"

namespace weft::readers {

/// Gives the rank the number and the attributes that its kDistributedAttribute states.
void read_distributed_info(model::Rank& rank);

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

  /// Keeps the top-level value, which is one line of valid JSON, if there is a use for it.
  void set_header(std::string_view key, std::string_view json);
  void append(const EventBatch& batch);
  /// For events whose times count from 1970, whatever the file's time base.
  void append_dated(const EventBatch& batch);
  void warn(model::WarningCode code, std::string_view message) { run_.warn(code, message); }
  void mark_cut_off(std::uint64_t offset);

  /// A run of one rank.
  model::Run finish() &&;

 private:
  void make_room(const EventBatch& batch);
  void name_tracks();

  std::uint64_t expected_bytes_ = 0;
  model::Run run_;
  model::Rank rank_;
  model::LabelTable tracks_;
  TrackNotes notes_;
  std::vector<RangeEdge> edges_;
  OffsetColumn offsets_;
  std::vector<std::size_t> dated_events_;
  std::int64_t base_ns_ = 0;
};

}  // namespace weft::readers
