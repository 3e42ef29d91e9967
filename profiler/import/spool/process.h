#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "profiler/import/spool/clock_offset.h"
#include "profiler/import/spool/records.h"
#include "storage/model/run.h"

namespace weft::readers {

/// One process's spool, placed in the run's time.
struct SpooledProcess {
  SpoolContents contents;
  SpoolClock clock;
  std::int64_t epoch_offset_ns = 0;
  std::optional<ClockOffset> to_rank_zero;
  std::int64_t last_ns = 0;  ///< The last time at which it is known to have been alive.

  std::int64_t monotonic_to_epoch(std::int64_t ns) const {
    return std::max<std::int64_t>(ns + (to_rank_zero ? to_rank_zero->at(ns) : 0) + epoch_offset_ns,
                                  0);
  }

  std::optional<std::int64_t> epoch_ns(std::uint64_t ticks) const {
    const std::optional<std::int64_t> ns = clock.monotonic_ns(ticks);
    return ns ? std::optional(monotonic_to_epoch(*ns)) : std::nullopt;
  }
};

/// What both passes over a process's records work with: its names, and its share of the run.
class SpoolDecoder {
 public:
  /// Reads the definitions, since a record may come before its name in the file.
  SpoolDecoder(const SpooledProcess& spooled, model::Run& into, model::Rank& own);

  /// Null if the process did not define it.
  const std::string* find(spool::RecordType type, std::uint32_t domain, std::uint32_t id) const;
  std::string_view string(std::uint32_t id);
  model::TrackId track(std::uint32_t thread_id);

  /// `what` continues a sentence that names the process.
  void warn(model::WarningCode code, std::string_view what, std::uint64_t count = 1);
  void warn_of_damage(std::uint64_t count = 1);

  const SpooledProcess& process;
  model::Run& run;
  model::Rank& rank;

 private:
  std::map<std::tuple<spool::RecordType, std::uint32_t, std::uint32_t>, std::string> definitions_;
  std::unordered_map<std::uint32_t, model::TrackId> tracks_;
};

/// Adds the NVTX ranges and marks. Ranges that are still open last until `end_ns`.
void read_nvtx_records(SpoolDecoder& spool, std::int64_t end_ns);

/// Adds the GPU work and CUDA calls, with the categories, names and args that PyTorch's profiler
/// gives them. The rank's events from `first_range` on are the process's NVTX ranges.
void read_device_records(SpoolDecoder& spool, model::EventId first_range);

}  // namespace weft::readers
