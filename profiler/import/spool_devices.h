#pragma once

#include <functional>
#include <string_view>

#include "profiler/import/spool_records.h"
#include "storage/model/run.h"

namespace weft::readers {

/// What the device records need from the rest of their process's spool.
struct SpoolLookups {
  std::function<std::string_view(std::uint32_t id)> string;
  std::function<model::TrackId(std::uint32_t thread_id)> thread_track;
  std::function<std::int64_t(std::int64_t monotonic_ns)> epoch_ns;
  /// `what` continues a sentence that names the process.
  std::function<void(std::string_view code, std::string_view what, std::int64_t count)> warn;
};

bool is_device_record(spool::RecordType type);

/// Adds a process's GPU work and CUDA calls to its rank, with the categories, names and args that
/// PyTorch's profiler gives them. The rank's events from `first_range` on are the process's NVTX
/// ranges, all closed.
void read_device_records(const SpoolContents& contents, const SpoolLookups& lookups,
                         model::EventId first_range, model::Run& run, model::Rank& rank);

}  // namespace weft::readers
