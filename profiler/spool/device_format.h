#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

/// The bodies of a spool's device records. They are written late and in any order, so each carries
/// its own times, in ns of CLOCK_MONOTONIC.
namespace weft::spool {

/// The capture library exports `void kSwitchSymbol(int on)`, which pauses and resumes the recording
/// of device activity. Pausing writes out what has finished. It may be called before CUDA starts.
inline constexpr const char* kSwitchSymbol = "weft_record_devices";
/// It also exports `int kProbeSymbol(char* text, int size)`: 1 and CUPTI's version if it can load
/// it, else 0 and why not.
inline constexpr const char* kProbeSymbol = "weft_probe_cupti";

enum class WorkKind : std::uint16_t { kKernel, kCopy, kPeerCopy, kFill };

struct DeviceWork {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::uint64_t bytes = 0;  ///< Moved or filled; for a kernel, its shared memory.
  std::uint64_t graph_node = 0;
  std::uint32_t name = 0;         ///< A string id. A kernel's name is mangled.
  std::uint32_t correlation = 0;  ///< That of the ApiCall which queued it.
  std::uint32_t device = 0;
  std::uint32_t context = 0;
  std::uint32_t stream = 0;
  std::uint32_t graph = 0;  ///< 0 unless a graph launched it.
  std::uint32_t from_device = 0;
  std::uint32_t to_device = 0;
  std::array<std::int32_t, 3> grid{};
  std::array<std::int32_t, 3> block{};
  WorkKind kind = WorkKind::kKernel;
  std::uint16_t registers = 0;
  std::uint32_t needs_call = 0;  ///< 1 in a bounded capture: it counts only if its call is there.
};

struct ApiCall {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::uint32_t name = 0;
  std::uint32_t correlation = 0;
  std::uint32_t thread_id = 0;
  std::uint32_t is_driver = 0;  ///< Else it is the runtime's.
};

/// Numbered as by CUPTI.
enum class WaitKind : std::uint32_t {
  kHostForEvent = 1,
  kStreamForEvent,
  kHostForStream,
  kHostForAll
};

/// What the ApiCall with this correlation waited for. A query leaves one too, but no call.
struct DeviceWait {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  WaitKind kind = WaitKind::kHostForAll;
  std::uint32_t correlation = 0;
  std::uint32_t context = 0;
  std::uint32_t stream = 0;
  std::uint32_t event = 0;
  std::uint32_t unused = 0;
};

/// A call put a CUDA event into a stream.
struct EventRecord {
  std::uint32_t context = 0;
  std::uint32_t event = 0;
  std::uint32_t correlation = 0;
  std::uint32_t stream = 0;
};

enum class NoteKind : std::uint32_t {
  kDeviceName,   ///< `number` is the device.
  kUnavailable,  ///< Why device activity is not recorded, and the cure.
  kClash,        ///< Another tool holds CUPTI.
  kDropped,      ///< `number` records found no room.
  kUnfinished,   ///< `number` pieces of work had no end time yet.
};

struct DeviceNote {
  NoteKind kind = NoteKind::kDeviceName;
  std::uint32_t text = 0;  ///< A string id, or 0.
  std::uint64_t number = 0;
};

// CUPTI's kinds by number, spelled as in PyTorch. Nsight Systems adds the last three directions.
inline constexpr std::array kDirections = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH",
                                           "AtoA",    "AtoD", "DtoA", "DtoD", "HtoH",
                                           "PtoP",    "HtoD", "DtoH", "DtoD"};
inline constexpr std::array kMemories = {"Unknown", "Pageable", "Pinned",        "Device",
                                         "Array",   "Managed",  "Device Static", "Managed Static"};
inline constexpr std::array kWaits = {"Unknown", "Event Sync", "Stream Wait Event", "Stream Sync",
                                      "Context Sync"};

inline std::string kind_name(std::span<const char* const> names, std::size_t number) {
  return names[number < names.size() ? number : 0];
}

inline std::string copy_name(std::size_t direction, std::size_t from, std::size_t to) {
  return "Memcpy " + kind_name(kDirections, direction) + " (" + kind_name(kMemories, from) +
         " -> " + kind_name(kMemories, to) + ")";
}

inline std::string fill_name(std::size_t memory) {
  return "Memset (" + kind_name(kMemories, memory) + ")";
}

static_assert(sizeof(DeviceWork) == 96 && sizeof(ApiCall) == 32 && sizeof(DeviceNote) == 16 &&
              sizeof(DeviceWait) == 40 && sizeof(EventRecord) == 16);

}  // namespace weft::spool
