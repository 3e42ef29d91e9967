#include "profiler/capture/cupti/library.h"

#include <dlfcn.h>

#include <stdexcept>

namespace weft::capture {
namespace {

/// The fields that weft reads have the same places from CUDA 12.0 (version 18) to 12.9 (28), and
/// in CUDA 13, whose versions are 13xxxx.
bool has_our_layout(std::uint32_t version) {
  return (version >= 18 && version <= 28) || version / 10'000 == 13;
}

/// CUPTI 13 needs a driver that is as new.
bool driver_is_before_13() {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (driver == nullptr) return false;
  const auto get_version =
      reinterpret_cast<decltype(&cuDriverGetVersion)>(dlsym(driver, "cuDriverGetVersion"));
  int version = 0;
  return get_version != nullptr && get_version(&version) == CUDA_SUCCESS && version < 13'000;
}

void* open_cupti() {
  // Two CUPTIs in one process do not work, and a PyTorch wheel has already loaded its own.
  for (const char* soname : {"libcupti.so.12", "libcupti.so.13"}) {
    if (void* library = dlopen(soname, RTLD_NOW | RTLD_NOLOAD)) return library;
  }
  for (const std::string soname : {"libcupti.so.13", "libcupti.so.12"}) {
    if (soname.ends_with("13") && driver_is_before_13()) continue;
    // Many toolkits keep it in extras/, where the loader does not look.
    for (const char* folder : {"", WEFT_CUPTI_FOLDER "/"}) {
      if (void* library = dlopen((folder + soname).c_str(), RTLD_NOW)) return library;
    }
  }
  throw std::runtime_error(
      "no libcupti.so.12 or libcupti.so.13 that suits the driver can be loaded. Add its folder, "
      "often the toolkit's extras/CUPTI/lib64, to LD_LIBRARY_PATH");
}

template <typename Function>
bool look_up(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

template <typename Function>
void find_in(void* library, const char* name, Function& function) {
  if (look_up(library, name, function)) return;
  throw std::runtime_error(std::string("this CUPTI has no ") + name + ". Install a newer one");
}

}  // namespace

Cupti Cupti::load() {
  void* const library = open_cupti();
  Cupti cupti;
  decltype(&cuptiGetVersion) get_version = nullptr;
  find_in(library, "cuptiGetVersion", get_version);
  find_in(library, "cuptiGetResultString", cupti.result_string);
  std::uint32_t& version = cupti.version;
  cupti.check(get_version(&version), "cuptiGetVersion");
  if (!has_our_layout(version)) {
    throw std::runtime_error("CUPTI is of version " + std::to_string(version) +
                             ", and weft reads the records of CUDA 12 and 13. Upgrade " +
                             (version < 18 ? "the program's CUDA" : "weft"));
  }
  find_in(library, "cuptiSubscribe", cupti.subscribe);
  find_in(library, "cuptiGetCallbackName", cupti.callback_name);
  find_in(library, "cuptiSetThreadIdType", cupti.set_thread_id_type);
  find_in(library, "cuptiActivityRegisterTimestampCallback", cupti.register_clock);
  find_in(library, "cuptiActivityRegisterCallbacks", cupti.register_buffers);
  find_in(library, "cuptiActivityEnable", cupti.enable);
  find_in(library, "cuptiActivityDisable", cupti.disable);
  find_in(library, "cuptiActivityFlushAll", cupti.flush);
  find_in(library, "cuptiActivityGetNextRecord", cupti.next_record);
  find_in(library, "cuptiActivityGetNumDroppedRecords", cupti.dropped_records);
  look_up(library, "cuptiActivityEnableRuntimeApi", cupti.enable_runtime_call);
  look_up(library, "cuptiActivityEnableDriverApi", cupti.enable_driver_call);
  look_up(library, "cuptiActivityEnableAllSyncRecords", cupti.record_queries);
  look_up(library, "cuptiActivityEnableCudaEventDeviceTimestamps", cupti.time_events);
  return cupti;
}

void Cupti::check(CUptiResult result, const char* call) const {
  if (result == CUPTI_SUCCESS) return;
  const char* name = nullptr;
  if (result_string(result, &name) != CUPTI_SUCCESS || name == nullptr) name = "an unknown error";
  throw std::runtime_error(std::string(call) + " gave " + name + ". Run `weft doctor`");
}

}  // namespace weft::capture
