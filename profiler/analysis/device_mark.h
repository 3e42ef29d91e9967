#pragma once

namespace weft::analysis {

/// The attribute of a rank that was cut from one with device work. Its figures stay the device's,
/// even if only host events are left.
inline constexpr const char* kHadDeviceWork = "had_device_work";

}  // namespace weft::analysis
