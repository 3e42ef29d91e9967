#pragma once

#include <cupti.h>

#include <cstdint>
#include <string>

namespace weft::capture {

/// CUPTI's functions. It is loaded when CUDA starts, so that NVTX is recorded where it is missing.
struct Cupti {
  /// Throws std::runtime_error, with the cure, unless it is that of CUDA 12 or 13.
  static Cupti load();

  /// Throws std::runtime_error unless `result` is success.
  void check(CUptiResult result, const char* call) const;

  std::uint32_t version = 0;
  decltype(&cuptiGetResultString) result_string = nullptr;
  decltype(&cuptiSubscribe) subscribe = nullptr;
  decltype(&cuptiGetCallbackName) callback_name = nullptr;
  decltype(&cuptiSetThreadIdType) set_thread_id_type = nullptr;
  decltype(&cuptiActivityRegisterTimestampCallback) register_clock = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers = nullptr;
  decltype(&cuptiActivityEnable) enable = nullptr;
  decltype(&cuptiActivityDisable) disable = nullptr;
  decltype(&cuptiActivityFlushAll) flush = nullptr;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records = nullptr;
  // These only save work, and are null in a CUPTI that is too old for them.
  CUptiResult (*enable_runtime_call)(CUpti_CallbackId id, std::uint8_t on) = nullptr;
  CUptiResult (*enable_driver_call)(CUpti_CallbackId id, std::uint8_t on) = nullptr;
  CUptiResult (*record_queries)(std::uint8_t on) = nullptr;
  CUptiResult (*time_events)(std::uint8_t on) = nullptr;
};

}  // namespace weft::capture
