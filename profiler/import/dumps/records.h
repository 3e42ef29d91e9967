#pragma once

#include "profiler/import/dumps/dump_file.h"

namespace weft::readers {

/// An entry as the flight recorder wrote it.
struct Record {
  calls::Entry entry;  ///< Without its number, and with the state that it claims.
  std::optional<std::int64_t> id;
  // The group's two counters.
  std::int64_t collectives = 0;
  std::int64_t messages = 0;
  bool has_peer = false;
  bool ends_batch = false;
  bool is_retired = false;
  double timeout_share = 0;  ///< How much of its timeout had passed when it was seen to finish.
};

struct GroupStatus {
  std::int64_t last_enqueued = 0;
  std::int64_t last_completed = 0;
};

struct Records {
  std::vector<Record> list;
  std::map<std::uint32_t, GroupStatus> statuses;
  std::uint32_t unstated = 0;  ///< The signature of a call of which nothing is known.
};

/// Fills the dump with calls whose states mean the same for every back end and release.
void settle_records(Records& records, DumpFile& file);

}  // namespace weft::readers
