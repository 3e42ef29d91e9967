#include "profiler/bench/venue.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <string_view>

#include "profiler/spool/device_format.h"
#include "weft/error.h"
#include "weft/gpu.h"

namespace weft::bench {
namespace {

template <std::size_t Size>
void put_text(std::array<char, Size>& field, std::string_view text) {
  text.copy(field.data(), Size - 1);
}

using CaptureSwitch = void (*)(int);

CaptureSwitch find_capture_switch() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  // Another tool's library is the driver's to load.
  if (path == nullptr || !std::string_view(path).ends_with("libweft_capture.so")) return nullptr;
  void* const library = dlopen(path, RTLD_NOW);
  if (library == nullptr) return nullptr;
  return reinterpret_cast<CaptureSwitch>(dlsym(library, spool::kSwitchSymbol));
}

}  // namespace

Device device_of(const Communicator& comm) {
  return comm.gpu() >= 0 ? Device::kCuda : Device::kHost;
}

Venue describe_venue(const Communicator& comm) {
  Venue venue;
  put_text(venue.backend, comm.backend(device_of(comm)));
  put_text(venue.reason, comm.backend_reason());
  if (comm.gpu() < 0) return venue;
  const GpuSurvey survey = survey_gpus();
  put_text(venue.gpu, survey.gpus.at(comm.gpu()).name);
  venue.is_simulated = survey.is_simulated;
  venue.shares_gpu = comm.shares_gpu();
  return venue;
}

void check_gpu_is_present(const std::string& backend) {
  if (backend != "cuda" && backend != "nccl") return;
  const GpuSurvey survey = survey_gpus();
  if (!survey.gpus.empty()) return;
  throw Error(ErrorCode::kUnavailable,
              fmt::format("--backend {} needs a GPU: {}", backend, survey.problem));
}

void set_gpu_capture(bool on) {
  static const CaptureSwitch capture_switch = find_capture_switch();
  if (capture_switch != nullptr) capture_switch(on ? 1 : 0);
}

}  // namespace weft::bench
