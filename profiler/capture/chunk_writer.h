#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "profiler/capture/spool_file.h"
#include "profiler/spool/format.h"

namespace weft::capture {

/// Appends records to chunks of its own, for one thread at a time. Once the disk is full it only
/// counts them: carrying on after a gap would pair pops with the wrong pushes.
class ChunkWriter {
 public:
  ChunkWriter(SpoolFile& file, std::uint32_t thread_id);
  ChunkWriter(const ChunkWriter&) = delete;
  ChunkWriter& operator=(const ChunkWriter&) = delete;
  ~ChunkWriter();

  /// Writes the record and its parts, which are plain structs, numbers or string_views.
  template <typename... Parts>
  void write(spool::Record record, const Parts&... parts) {
    const std::size_t bytes = ((sizeof(record) + 7) + ... + size_of(parts)) & ~std::size_t{7};
    if (bytes > free_bytes_ && !next_chunk(bytes)) return;
    record.size_bytes = static_cast<std::uint16_t>(bytes);
    const std::size_t used = chunk_->used_bytes;
    [[maybe_unused]] char* out = put(reinterpret_cast<char*>(chunk_ + 1) + used, record);
    ((out = put(out, parts)), ...);
    free_bytes_ -= bytes;
    std::atomic_ref(chunk_->used_bytes)
        .store(static_cast<std::uint32_t>(used + bytes), std::memory_order_release);
  }

  bool out_of_space() const { return out_of_space_; }

 private:
  static std::size_t size_of(std::string_view text) { return text.size(); }
  template <typename Part>
  static std::size_t size_of(const Part& /*part*/) {
    return sizeof(Part);
  }

  static char* put(char* out, std::string_view text) { return out + text.copy(out, text.size()); }
  template <typename Part>
  static char* put(char* out, const Part& part) {
    std::memcpy(out, &part, sizeof(Part));
    return out + sizeof(Part);
  }

  bool next_chunk(std::size_t record_bytes);

  SpoolFile* file_;
  spool::ChunkHeader next_header_;
  spool::ChunkHeader* chunk_ = nullptr;
  std::size_t free_bytes_ = 0;
  bool out_of_space_ = false;
};

}  // namespace weft::capture
