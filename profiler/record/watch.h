#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

#include "profiler/record/session.h"

namespace weft::record {

/// Notes in each spool how long its process lived, and when the command was told to stop. A process
/// that hangs writes nothing, so only this tells it from one that died or was merely interrupted.
/// It never throws, since the command must run on whatever happens to its spools.
class ProcessWatch {
 public:
  explicit ProcessWatch(const Session& session);

  /// Call it several times a second while the command runs.
  void look();
  /// Only the first call counts.
  void note_stop();
  /// Writes what is not yet written.
  void finish();

 private:
  struct Watched {
    std::uint32_t process_id = 0;  ///< 0 once it has ended, and on other hosts.
    std::int64_t seen_ns = 0;
    bool is_written = false;
  };

  void find_spools();
  void check_processes();
  void write_notes();

  const Session& session_;
  std::int64_t start_ns_;
  std::int64_t next_write_ns_ = 0;
  std::int64_t stop_ns_ = 0;
  std::map<std::filesystem::path, Watched> spools_;
};

}  // namespace weft::record
