#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/run.h"

namespace weft::readers {

/// The fields of one Chrome trace event as text; empty where absent. Strings are unescaped.
struct EventFields {
  std::string_view phase, name, category, process, thread, time_us, duration_us, id;
  std::string_view args;  ///< One line of JSON.
  std::string_view correlation, arg_name, arg_labels, arg_sort_index;
  bool has_device = false, has_stream = false;  ///< Among the args.
  std::uint64_t offset = 0;                     ///< Of the event in the file.
};

/// What metadata events say, by subject ("process_name", "thread_sort_index", ...), process and
/// thread. The thread is empty for what is said of a process.
using TrackNotes = std::map<std::array<std::string, 3>, std::string>;

/// An event that begins or ends a range. Pairs can lie anywhere in the file.
struct RangeEdge {
  std::size_t event = 0;
  std::size_t async_id = 0;  ///< 0 for a range that nests on its track.
  bool is_begin = false;
};

/// The message of a warning about one event.
std::string about_event(std::uint64_t offset, std::string_view problem);

/// Neighbouring events of one file, with label and track ids of its own, so that batches can be
/// built side by side.
class EventBatch {
 public:
  /// Keeps the event, or counts in a warning why not.
  void add(const EventFields& fields);
  /// Counts "the event at byte `offset` `problem`".
  void warn(model::WarningCode code, std::uint64_t offset, std::string_view problem);

  model::Events events;
  model::LabelTable labels;
  model::LabelTable
      tracks;  ///< By track id: the process id as `name`, the thread id as `category`.
  TrackNotes notes;
  std::vector<RangeEdge> edges;
  std::vector<std::uint64_t> offsets;  ///< Of each event in the file.
  std::vector<model::Warning> warnings;

 private:
  void add_note(const EventFields& fields);
  void check_device_slice(const EventFields& fields);
  model::LabelId label_of(const EventFields& fields, model::Phase phase);
  model::TrackId track_of(const EventFields& fields);
  void add_edge(const EventFields& fields);

  std::array<model::LabelId, 1021> recent_labels_{};  // A prime, to spread label_of()'s guesses.
};

}  // namespace weft::readers
