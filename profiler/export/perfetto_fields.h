#pragma once

#include <cstdint>

#include "profiler/export/protobuf.h"

/// The numbers of the fields and values that weft uses of Perfetto's messages (perfetto.protos).
namespace weft::writers::proto {

namespace trace {
inline constexpr Field kPacket = 1;
}  // namespace trace

namespace packet {
inline constexpr Field kTimestamp = 8, kSequenceId = 10, kTrackEvent = 11, kInternedData = 12,
                       kSequenceFlags = 13, kTrackDescriptor = 60;
inline constexpr std::uint32_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet

namespace interned {
inline constexpr Field kCategories = 1, kNames = 2;
inline constexpr Field kId = 1, kText = 2;  ///< Within either.
}  // namespace interned

namespace track {
inline constexpr Field kUuid = 1, kName = 2, kProcess = 3, kParentUuid = 5, kCounter = 8,
                       kChildOrdering = 11, kSiblingOrder = 12;
inline constexpr std::int32_t kExplicitOrder = 3;
}  // namespace track

namespace process {
inline constexpr Field kPid = 1, kName = 6, kLabels = 8;
}  // namespace process

namespace event {
inline constexpr Field kCategoryIds = 3, kAnnotations = 4, kType = 9, kNameId = 10, kTrackUuid = 11,
                       kCounterValue = 44, kFlowIds = 47, kTerminatingFlowIds = 48;
enum class Type : std::uint8_t { kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4 };
}  // namespace event

namespace annotation {
inline constexpr Field kBool = 2, kUnsigned = 3, kInteger = 4, kDouble = 5, kString = 6, kName = 10;
}  // namespace annotation

}  // namespace weft::writers::proto
