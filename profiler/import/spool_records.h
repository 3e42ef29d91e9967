#pragma once

#include <array>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/spool/format.h"

/// The framing of a spool and its clock, checked and with no meaning given to the records yet.
namespace weft::readers {

/// Takes values off the front of some bytes. Past the end it gives zeros and remembers that.
class SpoolCursor {
 public:
  explicit SpoolCursor(std::string_view bytes) : bytes_(bytes) {}

  std::string_view take_bytes(std::size_t count) {
    overrun_ |= count > bytes_.size();
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(taken.size());
    return taken;
  }

  template <typename Value>
  Value take() {
    Value value{};
    const std::string_view taken = take_bytes(sizeof(Value));
    if (!overrun_) std::memcpy(&value, taken.data(), sizeof(Value));
    return value;
  }

  std::string_view rest() const { return bytes_; }
  bool overrun() const { return overrun_; }

 private:
  std::string_view bytes_;
  bool overrun_ = false;
};

/// A fixed field's text, whether or not it ends in a NUL.
template <std::size_t Size>
std::string_view field_text(const std::array<char, Size>& field) {
  return {field.data(), strnlen(field.data(), Size)};
}

/// A record with its context filled in.
struct SpoolRecord {
  spool::RecordType type{};
  std::uint32_t domain = 0;
  std::uint64_t ticks = 0;
};

/// An Annotation with all that follows it.
struct SpoolAnnotation {
  spool::Annotation fields;
  spool::Details details;
  std::string_view payload;
  std::string_view text;
};

SpoolAnnotation take_annotation(SpoolCursor& body);

struct SpoolChunk {
  spool::ChunkHeader header;
  std::string records;  ///< Whole records only.
};

struct SpoolContents {
  std::filesystem::path path;
  spool::FileHeader header;
  std::vector<SpoolChunk> chunks;
  std::int64_t damaged_parts = 0;

  /// Calls visit(chunk header, record, cursor over its body), in each thread's order.
  template <typename Visit>
  void for_each_record(Visit visit) const {
    for (const SpoolChunk& chunk : chunks) {
      spool::Context context;
      for (SpoolCursor cursor(chunk.records); !cursor.rest().empty();) {
        const auto record = cursor.take<spool::Record>();
        SpoolCursor body(cursor.take_bytes(record.size_bytes - sizeof(record)));
        if (record.type == spool::RecordType::kContext) {
          context = body.take<spool::Context>();
          continue;
        }
        const std::uint64_t ticks = std::uint64_t{context.high_ticks} << 32U | record.low_ticks;
        visit(chunk.header, SpoolRecord{record.type, context.domain, ticks}, body);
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
