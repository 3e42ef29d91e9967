#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "profiler/capture/process.h"

namespace weft::capture {

/// Grows the file and maps the new part. A store to a page with no disk space behind it would
/// raise SIGBUS, so the space is reserved first. On failure, returns null and sets errno.
/// Only with O_CREAT may another process have written to the part.
void* map_new_part(const std::string& path, int flags, std::uint64_t offset, std::size_t bytes);

/// The spool of this process. Any thread may call it. It holds no file descriptor, since programs
/// close those that they do not know, and it is never destroyed, since threads outlive exit().
class SpoolFile {
 public:
  /// If the file cannot be made, this says so on stderr, and add_chunk() always fails.
  SpoolFile(const std::string& folder, const TickClock& clock);

  /// Maps a new chunk whose disk space is reserved. Null if there is none to be had.
  spool::ChunkHeader* add_chunk(const spool::ChunkHeader& header);
  static void unmap_chunk(spool::ChunkHeader* chunk);

  void count_lost_record();
  void mark_exit();

  std::uint64_t start_ticks() const { return header_->start.ticks; }

 private:
  bool create(const std::string& stem);

  std::mutex mutex_;
  std::string path_;  // Empty if there is no file.
  spool::FileHeader unmapped_header_;
  spool::FileHeader* header_ = &unmapped_header_;
};

}  // namespace weft::capture
