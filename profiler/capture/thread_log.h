#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <vector>

#include "profiler/capture/spool_file.h"

namespace weft::capture {

/// Appends records to chunks of its own, for one thread at a time. Once the disk is full it only
/// counts them: carrying on after a gap would pair pops with the wrong pushes.
class ChunkWriter {
 public:
  ChunkWriter(SpoolFile& file, std::uint32_t thread_id);
  ChunkWriter(const ChunkWriter&) = delete;
  ChunkWriter& operator=(const ChunkWriter&) = delete;
  ~ChunkWriter();

  /// Writes a record and its parts, which are plain structs, numbers or string_views.
  template <typename... Parts>
  void write(spool::RecordType type, std::uint32_t domain, std::uint64_t ticks,
             const Parts&... parts) {
    const std::size_t bytes = (sizeof(spool::Record) + ... + size_of(parts));
    const std::size_t most_bytes = kContextBytes + bytes;
    if (most_bytes > static_cast<std::size_t>(end_ - next_) && !next_chunk(most_bytes)) return;
    char* out = next_;
    const spool::Context context{domain, static_cast<std::uint32_t>(ticks >> 32U)};
    if (context != context_) {
      context_ = context;
      out = put(put(out, spool::Record{spool::RecordType::kContext, kContextBytes}), context);
    }
    out = put(out, spool::Record{type, static_cast<std::uint16_t>(bytes),
                                 static_cast<std::uint32_t>(ticks)});
    ((out = put(out, parts)), ...);
    ++records_;
    publish(out, ticks);
  }

  /// As write(), but as a Repeat where it can. With no `fields`, the record has no body.
  void write_or_repeat(spool::RecordType type, std::uint32_t domain, std::uint64_t ticks,
                       const spool::Annotation* fields, std::string_view text) {
    const Written::Key key = {fields != nullptr ? std::bit_cast<std::uint64_t>(*fields) : 0,
                              std::uint64_t{domain} << 16U | static_cast<std::uint16_t>(type)};
    Written& earlier = written_[slot_of(key, text)];
    const std::uint64_t elapsed = ticks - last_ticks_;
    if (earlier.key == key && elapsed <= UINT16_MAX &&
        static_cast<std::size_t>(end_ - next_) >= sizeof(spool::Repeat) &&
        text == std::string_view(earlier.text, text.size())) {
      publish(put(next_, spool::Repeat{earlier.flagged_index, static_cast<std::uint16_t>(elapsed)}),
              ticks);
      return;
    }
    fields != nullptr ? write(type, domain, ticks, *fields, text) : write(type, domain, ticks);
    const std::size_t bytes = sizeof(spool::Record) + sizeof(spool::Annotation) + text.size();
    if (out_of_space_ || records_ > spool::Repeat::kFlag || bytes > spool::Repeat::kMostBytes)
      return;
    earlier = {key, next_ - text.size(),
               static_cast<std::uint16_t>(spool::Repeat::kFlag + records_ - 1)};
  }

  bool out_of_space() const { return out_of_space_; }

 private:
  static constexpr std::uint16_t kContextBytes = sizeof(spool::Record) + sizeof(spool::Context);

  /// A record of this chunk that may be repeated. The key holds its text's size.
  struct Written {
    using Key = std::pair<std::uint64_t, std::uint64_t>;

    Key key;  // No record has the empty one's type.
    const char* text = nullptr;
    std::uint16_t flagged_index = 0;
  };
  static constexpr unsigned kSlotBits =
      7;  // A loop with more names than slots writes some in full.

  /// A name mostly comes from the same address again, which spares hashing its text.
  static std::size_t slot_of(Written::Key key, std::string_view text) {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15U;
    const std::uint64_t sum =
        key.first + (key.second << 8U) + std::bit_cast<std::uintptr_t>(text.data());
    return sum * kGoldenRatio >> (64 - kSlotBits);
  }

  void publish(char* end, std::uint64_t ticks) {
    next_ = end;
    last_ticks_ = ticks;
    std::atomic_ref(chunk_->used_bytes)
        .store(static_cast<std::uint32_t>(end - reinterpret_cast<char*>(chunk_ + 1)),
               std::memory_order_release);
  }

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

  [[gnu::noinline]] bool next_chunk(std::size_t record_bytes);

  SpoolFile* file_;
  spool::ChunkHeader next_header_;
  spool::ChunkHeader* chunk_ = nullptr;
  char* next_ = nullptr;  // The chunk's free space.
  char* end_ = nullptr;
  spool::Context context_;
  std::uint64_t last_ticks_ = 0;
  std::uint32_t records_ = 0;  // In this chunk, as a Repeat counts them.
  bool out_of_space_ = false;
  std::array<Written, 1U << kSlotBits> written_{};
};

/// What the end of a range must do.
struct OpenRange {
  bool is_recorded = false;
  bool is_capture_range = false;
};

/// What one thread records. Writing takes no lock until a chunk is full.
class ThreadLog {
 public:
  ThreadLog(SpoolFile& file, const TickClock& clock);

  /// Writes a record stamped with the present.
  template <typename... Parts>
  void write(spool::RecordType type, std::uint32_t domain, const Parts&... parts) {
    const std::uint64_t ticks = clock_.now();
    writer_.write(type, domain, ticks, parts...);
    if (ticks >= next_clock_point_ticks_) write_clock_point();
  }

  /// The same for the plainest and commonest records. See ChunkWriter::write_or_repeat().
  void write_or_repeat(spool::RecordType type, std::uint32_t domain,
                       const spool::Annotation* fields = nullptr, std::string_view text = {}) {
    const std::uint64_t ticks = clock_.now();
    writer_.write_or_repeat(type, domain, ticks, fields, text);
    if (ticks >= next_clock_point_ticks_) write_clock_point();
  }

  /// The pushed ranges of a domain that are open, innermost last.
  std::vector<OpenRange>& stack(std::uint32_t domain) {
    for (Stack& stack : stacks_) {
      if (stack.domain == domain) return stack.ranges;
    }
    stacks_.push_back({domain, {}});
    return stacks_.back().ranges;
  }

  /// A forked child may pop its parent's ranges, which are the parent's to record.
  void inherit_ranges(const ThreadLog& parent);

 private:
  struct Stack {
    std::uint32_t domain;
    std::vector<OpenRange> ranges;
  };

  [[gnu::noinline]] void write_clock_point();

  ChunkWriter writer_;
  TickClock clock_;
  std::uint64_t start_ticks_;
  std::uint64_t next_clock_point_ticks_ = 0;
  std::vector<Stack> stacks_;
};

}  // namespace weft::capture
