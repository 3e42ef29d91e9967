#pragma once

#include "storage/model/run.h"

namespace weft::analysis {

/// The attribute of a rank that was cut from one with device work. Its figures stay the device's,
/// even if only host events are left.
inline constexpr const char* kHadDeviceWork = "had_device_work";

/// The attribute of a rank that --ranks leaves out. It stays in the run as a peer of the others.
inline constexpr const char* kNotShown = "not_shown";

inline bool is_shown(const model::Rank& rank) { return !rank.attributes.contains(kNotShown); }

}  // namespace weft::analysis
