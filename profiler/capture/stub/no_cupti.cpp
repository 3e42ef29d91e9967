#include "profiler/capture/devices.h"

namespace weft::capture {

void start_recording_devices() {
  write_device_note(spool::NoteKind::kUnavailable,
                    "this weft was built without CUPTI. Install the CUDA toolkit and build again");
}

void set_recording_devices(bool /*on*/) {}

}  // namespace weft::capture
