// What the CUDA driver calls in a process whose CUDA_INJECTION64_PATH names this library.

#include <cstdio>
#include <mutex>

#include "profiler/capture/devices.h"
#include "profiler/capture/recorder.h"

namespace weft::capture {

void write_device_note(spool::NoteKind kind, std::string_view text, std::uint64_t number) noexcept {
  try {
    thread_log().write(spool::RecordType::kDeviceNote, 0,
                       spool::DeviceNote{kind, text.empty() ? 0 : string_id(text), number});
  } catch (const std::exception&) {
    std::fputs("weft: the capture of GPU work is out of memory, and is incomplete.\n", stderr);
  }
}

}  // namespace weft::capture

/// Always succeeds: the program must run, whether or not it can be recorded.
// NOLINTNEXTLINE(readability-identifier-naming): the driver looks it up by this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  static std::once_flag attached;
  try {
    std::call_once(attached, [] {
      using namespace weft::capture;
      if (start_recorder("GPU work is not captured")) start_recording_devices();
    });
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft: GPU work is not captured: %s.\n", error.what());
  }
  return 1;
}

extern "C" [[gnu::visibility("default")]] void weft_record_devices(int on) {
  weft::capture::set_recording_devices(on != 0);
}

extern "C" [[gnu::visibility("default")]] int weft_probe_cupti(char* text, int size) {
  try {
    std::snprintf(text, size, "API version %u", weft::capture::cupti_version());
    return 1;
  } catch (const std::exception& error) {
    std::snprintf(text, size, "%s", error.what());
    return 0;
  }
}
