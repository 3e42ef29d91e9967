#pragma once

#include <cstdint>
#include <string_view>

#include "profiler/spool/device_format.h"

/// The recording of GPU activity: through CUPTI, or a stub in a build without it.
namespace weft::capture {

/// Called once, as the CUDA driver starts. If it cannot record, it leaves a note that says why.
void start_recording_devices();

/// Loads CUPTI and returns its version. Throws std::runtime_error with the cure.
std::uint32_t cupti_version();

/// See spool::kSwitchSymbol.
void set_recording_devices(bool on);

void write_device_note(spool::NoteKind kind, std::string_view text,
                       std::uint64_t number = 0) noexcept;

}  // namespace weft::capture
