#include "profiler/capture/cupti/library.h"

#include <dlfcn.h>

#include <stdexcept>

namespace weft::capture {
namespace {

/// Within a major release, records only gain fields at their ends.
bool has_our_layout(std::uint32_t version) {
  return version / 10'000 == CUPTI_API_VERSION / 10'000;
}

void* open_cupti() {
  const std::string soname = "libcupti.so." + std::to_string(CUDA_VERSION / 1000);
  if (void* library = dlopen(soname.c_str(), RTLD_NOW)) return library;
  // Many toolkits keep it in extras/, where the loader does not look.
  if (void* library = dlopen((WEFT_CUPTI_FOLDER "/" + soname).c_str(), RTLD_NOW)) return library;
  throw std::runtime_error(soname +
                           " cannot be loaded. Add its folder, often the toolkit's "
                           "extras/CUPTI/lib64, to LD_LIBRARY_PATH");
}

template <typename Function>
void find_in(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function != nullptr) return;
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
                             ", and weft reads the records of " +
                             std::to_string(CUPTI_API_VERSION) +
                             ". Put that one first in LD_LIBRARY_PATH, or build weft again");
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
  return cupti;
}

void Cupti::check(CUptiResult result, const char* call) const {
  if (result == CUPTI_SUCCESS) return;
  const char* name = nullptr;
  if (result_string(result, &name) != CUPTI_SUCCESS || name == nullptr) name = "an unknown error";
  throw std::runtime_error(std::string(call) + " gave " + name + ". Run `weft doctor`");
}

}  // namespace weft::capture
