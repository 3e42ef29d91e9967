#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "profiler/import/event_batch.h"
#include "profiler/import/json_parser.h"
#include "storage/model/run.h"

namespace weft::readers {

/// Gathers the batches and the header of one Kineto file. The header can come last, so the time
/// base and the names of tracks are applied at the end.
class RankBuilder {
 public:
  /// Whether set_header() has a use for this top-level key.
  static bool wants_header(std::string_view key);
  void set_header(std::string_view key, const HeaderValue& value);
  void append(const EventBatch& batch);
  void warn(std::string_view code, std::string_view message) { run_.warn(code, message); }

  /// A run of one rank.
  model::Run finish() &&;

 private:
  void set_distributed_info(const HeaderValue& info);
  void name_tracks();
  void check_time_origin();
  void add_time_base();

  model::Run run_;
  model::Rank rank_;
  model::LabelTable tracks_;
  std::vector<TrackNote> notes_;
  std::int64_t base_ns_ = 0;
};

/// Adds the labels of `from` to `into`, and returns their ids there.
std::vector<model::LabelId> merge_labels(const model::LabelTable& from, model::LabelTable& into);

}  // namespace weft::readers
