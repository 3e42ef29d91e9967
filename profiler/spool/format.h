#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

/// A spool is what one captured process writes, in its own byte order:
///
///   file  = FileHeader, padding to kHeaderBytes, chunk...
///   chunk = ChunkHeader, (record | Repeat)..., unused space
///
/// Records are small and unpadded, since fresh pages of the file are much of what they cost.
///
/// The writer maps the file, and each chunk has one writing thread. FileHeader::end_offset and
/// ChunkHeader::used_bytes grow only after what they cover is in place, so the file is valid at
/// every instant. A reader of a live spool must read each of them before what it covers.
namespace weft::spool {

inline constexpr const char* kFolderVariable = "WEFT_SPOOL_DIR";
inline constexpr const char* kFolderPrefix = "weft-capture-";  ///< Of one capture's folder.
inline constexpr const char* kExtension = ".spool";

inline constexpr std::string_view kMagic = "WEFTSPL\n";
/// Raised when a layout changes, and readers then keep the old one: spools are imported later. New
/// record types and appended fields do not need that.
inline constexpr std::uint32_t kVersion = 2;
inline constexpr std::size_t kHeaderBytes = 4096;
inline constexpr std::size_t kMaxChunkBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMaxTextBytes = 4096;
inline constexpr std::size_t kMaxPayloadBytes = 1024;

/// One instant, on the clock that stamps records and on CLOCK_MONOTONIC.
struct ClockPoint {
  std::uint64_t ticks = 0;
  std::int64_t monotonic_ns = 0;
};

/// What `weft record` saw of the process from outside. It is 0 where nothing watched it.
struct WatchNotes {
  std::int64_t alive_monotonic_ns = 0;  ///< When it was last seen running.
  std::int64_t stop_monotonic_ns = 0;  ///< When the command was told to stop, if it still ran then.
  std::uint64_t has_ended = 0;         ///< 1 once it was seen to be gone.
};

/// Texts end in a NUL.
struct FileHeader {
  std::array<char, 8> magic{};
  std::uint32_t version = kVersion;
  std::uint32_t process_id = 0;
  std::int32_t rank = -1;  ///< Here and below, -1 means unknown.
  std::int32_t world_size = -1;
  ClockPoint start;
  std::int64_t epoch_offset_ns = 0;         ///< CLOCK_REALTIME minus CLOCK_MONOTONIC.
  std::uint64_t end_offset = kHeaderBytes;  ///< Of the last chunk.
  std::uint64_t lost_records = 0;           ///< For want of disk space.
  std::int64_t exit_monotonic_ns = 0;       ///< 0 until the process exits normally.
  std::array<char, 72> host{};
  std::array<char, 72> clock_id{};  ///< Equal where CLOCK_MONOTONIC is the same clock.
  std::array<char, 64> program{};
  // These are 0 in version 1.
  WatchNotes watched;
  std::uint64_t is_bounded = 0;         ///< 1 if only a part of the program was to be captured.
  std::uint64_t process_namespace = 0;  ///< In which process_id counts.
};

struct ChunkHeader {
  std::uint32_t size_bytes = 0;  ///< With this header.
  std::uint32_t used_bytes = 0;  ///< Of records.
  std::uint32_t thread_id = 0;   ///< 0 for chunks that belong to the whole process.
  std::uint32_t writer = 0;      ///< Tells apart threads that got the same id in turn.
};

/// Each type lists what follows its Record. Readers count and skip the types they do not know.
enum class RecordType : std::uint16_t {
  kClock = 1,        ///< int64: CLOCK_MONOTONIC at the record's ticks.
  kString,           ///< Definition of a string id.
  kThreadName,       ///< Definition of a thread id.
  kCategoryName,     ///< Definition of a category within the domain.
  kContext,          ///< Context.
  kPush = 16,        ///< Annotation.
  kPop,              ///< Nothing, or an Annotation that has only a payload.
  kStart,            ///< uint64 range id, Annotation.
  kEnd,              ///< uint64 range id, then as for kPop.
  kMark,             ///< Annotation.
  kDeviceWork = 32,  ///< DeviceWork. This and the rest are in device_format.h.
  kApiCall,          ///< ApiCall.
  kDeviceNote,       ///< DeviceNote.
  kDeviceWait,       ///< DeviceWait.
  kEventRecord,      ///< EventRecord.
};

constexpr bool is_known(RecordType type) {
  using enum RecordType;
  return (type >= kClock && type <= kContext) || (type >= kPush && type <= kMark) ||
         (type >= kDeviceWork && type <= kEventRecord);
}

struct Record {
  RecordType type{};
  std::uint16_t size_bytes = 0;  ///< With all that follows it.
  std::uint32_t low_ticks = 0;
};

/// Since version 2, it stands for an earlier record of its chunk, with that one's type, domain and
/// body, at a later time. A busy thread mostly does the same again.
struct Repeat {
  static constexpr std::uint16_t kFlag = 0x8000;  ///< No RecordType has it.
  /// Of the earlier record. It bounds how much a small file can ask its reader to unpack.
  static constexpr std::size_t kMostBytes = 256;

  /// kFlag, plus the earlier one's place among the chunk's records, from 0. Contexts and Repeats do
  /// not count.
  std::uint16_t flagged_index = kFlag;
  std::uint16_t elapsed_ticks = 0;  ///< Since the record or Repeat before it.
};

/// What seldom changes from one record to the next. It holds until the next one or the chunk's
/// end, and each chunk starts with zeros.
struct Context {
  std::uint32_t domain = 0;  ///< The string id of the NVTX domain; 0 for the default one.
  std::uint32_t high_ticks = 0;

  bool operator==(const Context&) const = default;
};

/// Followed by the text.
struct Definition {
  std::uint32_t id = 0;
  std::uint32_t text_bytes = 0;
};

enum class PayloadType : std::uint16_t {
  kNone,
  kUnsigned,    ///< uint64.
  kSigned,      ///< int64.
  kReal,        ///< double.
  kStructured,  ///< uint64 schema id, then the bytes.
};

/// Followed by Details if it has them, then the text.
struct Annotation {
  std::uint32_t name = 0;  ///< A string id, or 0 if the text is the name.
  std::uint16_t text_bytes = 0;
  std::uint8_t has_details = 0;
  std::uint8_t shortened = 0;  ///< 1 if the text or the payload was over its limit.
};

/// Followed by the payload.
struct Details {
  std::uint32_t category = 0;
  PayloadType payload_type = PayloadType::kNone;
  std::uint16_t payload_bytes = 0;
};

static_assert(sizeof(FileHeader) == 320 && sizeof(ChunkHeader) == 16 && sizeof(Record) == 8 &&
              sizeof(Repeat) == 4 && sizeof(Context) == 8 && sizeof(Annotation) == 8 &&
              sizeof(Details) == 8);

}  // namespace weft::spool
