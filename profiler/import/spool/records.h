
#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/import/files/byte_cursor.h"
#include "profiler/spool/format.h"

/// The framing of a spool and its clock, checked and with no meaning given to the records yet.
namespace weft::readers {

/// A record with its context filled in.
struct SpoolRecord {
  spool::RecordType type{};
  std::uint32_t domain = 0;
  std::uint64_t ticks = 0;
  std::uint32_t thread_id = 0;  ///< These two are its chunk's.
  std::uint32_t writer = 0;
};

/// If `records` start with a Repeat, the place of the record that it stands for.
inline std::optional<std::size_t> repeated_index(std::string_view records) {
  const std::uint16_t first = ByteCursor(records).take<std::uint16_t>();
  if (first < spool::Repeat::kFlag) return std::nullopt;
  return first - spool::Repeat::kFlag;
}

struct SpoolChunk {
  spool::ChunkHeader header;  ///< Its used_bytes cover whole records, and Repeats of those.
  std::uint64_t offset = 0;   ///< Of its records, in the file.
  std::size_t hash = 0;       ///< Of those.
};

/// Reads the chunks that load_spool() has checked again, so that one at a time is in memory.
class ChunkReader {
 public:
  explicit ChunkReader(const std::filesystem::path& path);

  /// Valid until the next call. Throws Error(kBadInput) if they have changed.
  std::string_view records_of(const SpoolChunk& chunk);

 private:
  const std::filesystem::path& path_;
  std::ifstream file_;
  std::string records_;
};

struct SpoolContents {
  std::filesystem::path path;
  spool::FileHeader header;
  std::vector<SpoolChunk> chunks;
  std::int64_t damaged_parts = 0;

  /// Calls visit(record, cursor over its body), in each thread's order. The body lasts for that
  /// call.
  template <typename Visit>
  void for_each_record(Visit visit) const {
    std::vector<std::pair<SpoolRecord, ByteCursor>> earlier;
    ChunkReader reader(path);
    for (const SpoolChunk& chunk : chunks) {
      spool::Context context;
      std::uint64_t ticks = 0;
      earlier.clear();
      for (ByteCursor cursor(reader.records_of(chunk)); !cursor.rest().empty();) {
        if (const auto index = repeated_index(cursor.rest())) {
          auto [record, body] = earlier[*index];
          record.ticks = ticks += cursor.take<spool::Repeat>().elapsed_ticks;
          visit(record, body);
          continue;
        }
        const auto record = cursor.take<spool::Record>();
        ByteCursor body(cursor.take_bytes(record.size_bytes - sizeof(record)));
        if (record.type == spool::RecordType::kContext) {
          context = body.take<spool::Context>();
          continue;
        }
        ticks = std::uint64_t{context.high_ticks} << 32U | record.low_ticks;
        earlier.emplace_back(SpoolRecord{record.type, context.domain, ticks, chunk.header.thread_id,
                                         chunk.header.writer},
                             body);
        visit(earlier.back().first, body);
      }
    }
  }
};

/// Throws Error(kBadInput) unless the file has a usable header.
SpoolContents load_spool(const std::filesystem::path& path);

/// Turns a spool's ticks into CLOCK_MONOTONIC, by straight lines between its clock points.
class SpoolClock {
 public:
  explicit SpoolClock(const SpoolContents& contents);

  /// Never falls as ticks rise. Empty for a time that only damage can explain.
  std::optional<std::int64_t> monotonic_ns(std::uint64_t ticks) const;

 private:
  std::vector<spool::ClockPoint> points_;  // Rising on both clocks; never empty.
};

}  // namespace weft::readers
