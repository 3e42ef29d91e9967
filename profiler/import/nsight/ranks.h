#pragma once

#include <map>
#include <set>
#include <tuple>

#include "profiler/import/cuda/events.h"
#include "profiler/import/nsight/tables.h"

namespace weft::readers {

/// Deals the rows of an export to ranks: one for each GPU of each process, or for each process if
/// no GPU worked. All device work must come first, since it decides which ranks there are.
class NsightRanks {
 public:
  explicit NsightRanks(NsightTables& tables);

  /// These take the times and ids from `row`, and finish `args`.
  void add_device_work(const NsightRows& row, const EventLabel& event, EventArgs& args);
  void add_device_wait(const NsightRows& row, const EventLabel& event, EventArgs& args);
  void add_host_event(const NsightRows& row, const EventLabel& event, EventArgs& args);

  void name_thread(std::int64_t global_thread, std::string_view name);
  /// Of all that is stated of a process, the rank in the largest group holds, unless it is
  /// disputed.
  void state_rank(std::int64_t process, std::int64_t rank, std::int64_t group_size);
  void warn(model::WarningCode code, std::string_view message) { run_.warn(code, message); }

  model::Run finish() &&;

  /// The group of a statement that is about the whole job.
  static constexpr std::int64_t kWholeJob = INT64_MAX;

 private:
  static constexpr std::int64_t kNoDevice = -1;
  using Place = std::pair<std::int64_t, std::int64_t>;  // Process, device.

  struct Part {
    model::Rank rank;
    /// By process, device and stream or thread.
    std::map<std::tuple<std::int64_t, std::int64_t, std::int64_t>, model::TrackId> tracks;
    std::vector<model::EventId> unfinished;
  };

  std::optional<model::Event> timed(const NsightRows& row, const EventLabel& event);
  static void add_to_stream(Part& part, Place place, const NsightRows& row, model::Event event,
                            EventArgs& args);
  static void append(Part& part, Place place, std::int64_t lane, model::Event event,
                     EventArgs& args);
  Part& part_of(std::int64_t process, std::int64_t correlation);
  void name_tracks(Part& part);
  std::optional<int> stated_rank(std::int64_t process) const;

  model::Run run_;
  std::map<Place, Part> parts_;
  std::int64_t epoch_ns_ = 0;
  std::int64_t last_ns_ = 0;
  std::string host_;
  /// By process and correlation id, for all but a process's first GPU.
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> launched_devices_;
  std::map<std::int64_t, std::int64_t> first_devices_;
  std::map<std::int64_t, std::string> process_names_, thread_names_, device_names_;
  std::map<std::int64_t, std::map<std::int64_t, std::set<int>>> stated_ranks_;  // Then by group.
};

/// Adds an export's kernels, copies, fills, graphs, waits and API calls as Kineto spells them, and
/// its NVTX ranges and marks, with their payloads as args.
void read_nsight_events(NsightTables& tables, NsightRanks& ranks);

}  // namespace weft::readers
