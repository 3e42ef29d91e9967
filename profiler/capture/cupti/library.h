#pragma once

#include <cupti.h>

#include <cstdint>
#include <string>

namespace weft::capture {

/// CUPTI's functions. It is loaded when CUDA starts, so that NVTX is recorded where it is missing.
/// Making one throws std::runtime_error, with the cure, unless it is that of CUDA 12 or 13.
class Cupti {
  /// An address, for a member of any function type.
  struct Symbol {
    void* address;
    template <typename Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  static void* open();
  Symbol optional(const char* name) const;
  Symbol required(const char* name) const;
  std::uint32_t checked_version() const;

  void* library_ = open();  // First, since the members below are looked up in it.

 public:
  /// Throws std::runtime_error unless `result` is success.
  void check(CUptiResult result, const char* call) const;

  decltype(&cuptiGetResultString) result_string = required("cuptiGetResultString");
  std::uint32_t version = checked_version();
  decltype(&cuptiSubscribe) subscribe = required("cuptiSubscribe");
  decltype(&cuptiGetCallbackName) callback_name = required("cuptiGetCallbackName");
  decltype(&cuptiSetThreadIdType) set_thread_id_type = required("cuptiSetThreadIdType");
  decltype(&cuptiActivityRegisterTimestampCallback) register_clock =
      required("cuptiActivityRegisterTimestampCallback");
  decltype(&cuptiActivityRegisterCallbacks) register_buffers =
      required("cuptiActivityRegisterCallbacks");
  decltype(&cuptiActivityEnable) enable = required("cuptiActivityEnable");
  decltype(&cuptiActivityDisable) disable = required("cuptiActivityDisable");
  decltype(&cuptiActivityFlushAll) flush = required("cuptiActivityFlushAll");
  decltype(&cuptiActivityGetNextRecord) next_record = required("cuptiActivityGetNextRecord");
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records =
      required("cuptiActivityGetNumDroppedRecords");
  // These only save work, and are null in a CUPTI that is too old for them.
  using SwitchCall = CUptiResult (*)(CUpti_CallbackId id, std::uint8_t on);
  using Switch = CUptiResult (*)(std::uint8_t on);
  SwitchCall enable_runtime_call = optional("cuptiActivityEnableRuntimeApi");
  SwitchCall enable_driver_call = optional("cuptiActivityEnableDriverApi");
  Switch record_queries = optional("cuptiActivityEnableAllSyncRecords");
  Switch time_events = optional("cuptiActivityEnableCudaEventDeviceTimestamps");
};

}  // namespace weft::capture
