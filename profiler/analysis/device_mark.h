#pragma once

#include "storage/model/run.h"

namespace weft::analysis {

/// The attribute of a rank that was cut from one with device work. Its figures stay the device's,
/// even if only host events are left.
inline constexpr const char* kHadDeviceWork = "had_device_work";

inline bool is_shown(const model::Rank& rank) {
  return !rank.attributes.contains(model::attribute::kNotShown);
}

}  // namespace weft::analysis
