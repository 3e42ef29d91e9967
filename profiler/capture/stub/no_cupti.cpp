#include <stdexcept>

#include "profiler/capture/devices.h"

namespace weft::capture {
namespace {

constexpr const char* kNoCupti =
    "this weft was built without CUPTI. Install CUDA 12.8 or later and build again";

}  // namespace

void start_recording_devices() { write_device_note(spool::NoteKind::kUnavailable, kNoCupti); }

std::uint32_t cupti_version() { throw std::runtime_error(kNoCupti); }

void set_recording_devices(bool /*on*/) {}

}  // namespace weft::capture
