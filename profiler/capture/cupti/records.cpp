#include "profiler/capture/cupti/records.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>

#include "profiler/capture/devices.h"
#include "profiler/capture/gate.h"
#include "profiler/capture/recorder.h"

namespace weft::capture {
namespace {

using KernelActivity = CUpti_ActivityKernel9;
using CopyActivity = CUpti_ActivityMemcpy6;

/// They queue nothing and wait for nothing, and a program that polls makes millions of them.
constexpr auto kIdleCalls = std::to_array<std::string_view>(
    {"cudaGetDevice", "cudaSetDevice", "cudaGetLastError", "cudaPeekAtLastError", "cudaStreamQuery",
     "cudaEventQuery", "cuStreamQuery", "cuEventQuery", "cuCtxGetCurrent", "cuCtxSetCurrent",
     "cuCtxGetDevice", "cuGetProcAddress", "cuDeviceGetAttribute",
     "cudaThreadExchangeStreamCaptureMode", "cudaStreamIsCapturing",
     "cuThreadExchangeStreamCaptureMode", "cuStreamIsCapturing", "cuKernelGetAttribute",
     "cuDevicePrimaryCtxGetState"});

/// The correlation ids of recent calls that were made while the capture was off. Their work is not
/// written. Where the work comes before its call, the reader leaves it out instead.
std::atomic<std::uint32_t>& unwanted_slot(std::uint32_t correlation) {
  constexpr std::size_t kSlots = 1 << 16;  // Several buffers' worth of calls.
  static std::array<std::atomic<std::uint32_t>, kSlots> slots;
  return slots[correlation % slots.size()];
}

bool is_call(const CUpti_Activity& activity) {
  return activity.kind == CUPTI_ACTIVITY_KIND_RUNTIME ||
         activity.kind == CUPTI_ACTIVITY_KIND_DRIVER;
}

/// Empty if CUPTI knows no such call.
std::string_view name_of_call(const Cupti& cupti, CUpti_CallbackDomain domain,
                              CUpti_CallbackId id) {
  const char* full = nullptr;
  if (cupti.callback_name(domain, id, &full) != CUPTI_SUCCESS || full == nullptr) return {};
  const std::string_view name = full;
  return name.substr(0, name.find('_', 2));  // "cudaMemcpyAsync_ptsz_v7000" is cudaMemcpyAsync.
}

bool is_idle_call(std::string_view name) {
  return std::find(kIdleCalls.begin(), kIdleCalls.end(), name) != kIdleCalls.end();
}

template <typename Activity>
spool::DeviceWork work_of(const Activity& activity, spool::WorkKind kind, std::string_view name) {
  return {.start_ns = static_cast<std::int64_t>(activity.start),
          .end_ns = static_cast<std::int64_t>(activity.end),
          .graph_node = activity.graphNodeId,
          .name = string_id(name),
          .correlation = activity.correlationId,
          .device = activity.deviceId,
          .context = activity.contextId,
          .stream = activity.streamId,
          .graph = activity.graphId,
          .kind = kind,
          .needs_call = capture_is_bounded ? 1U : 0U};
}

spool::DeviceWork kernel_of(const KernelActivity& kernel) {
  spool::DeviceWork work =
      work_of(kernel, spool::WorkKind::kKernel, kernel.name != nullptr ? kernel.name : "(unnamed)");
  work.bytes = static_cast<std::uint64_t>(kernel.staticSharedMemory) + kernel.dynamicSharedMemory;
  work.grid = {kernel.gridX, kernel.gridY, kernel.gridZ};
  work.block = {kernel.blockX, kernel.blockY, kernel.blockZ};
  work.registers = kernel.registersPerThread;
  return work;
}

template <typename Activity>
spool::DeviceWork copy_of(const Activity& copy, spool::WorkKind kind) {
  spool::DeviceWork work =
      work_of(copy, kind, spool::copy_name(copy.copyKind, copy.srcKind, copy.dstKind));
  work.bytes = copy.bytes;
  return work;
}

spool::DeviceWork peer_copy_of(const CUpti_ActivityMemcpyPtoP4& copy) {
  spool::DeviceWork work = copy_of(copy, spool::WorkKind::kPeerCopy);
  work.from_device = copy.srcDeviceId;
  work.to_device = copy.dstDeviceId;
  return work;
}

spool::DeviceWork fill_of(const CUpti_ActivityMemset4& fill) {
  spool::DeviceWork work = work_of(fill, spool::WorkKind::kFill, spool::fill_name(fill.memoryKind));
  work.bytes = fill.bytes;
  return work;
}

class ActivityCopier {
 public:
  explicit ActivityCopier(const Cupti& cupti) : cupti_(cupti) {}

  void copy(const CUpti_Activity& activity) {
    switch (activity.kind) {
      case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return write_work(kernel_of(as<KernelActivity>(activity)));
      case CUPTI_ACTIVITY_KIND_MEMCPY:
        return write_work(copy_of(as<CopyActivity>(activity), spool::WorkKind::kCopy));
      case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return write_work(peer_copy_of(as<CUpti_ActivityMemcpyPtoP4>(activity)));
      case CUPTI_ACTIVITY_KIND_MEMSET:
        return write_work(fill_of(as<CUpti_ActivityMemset4>(activity)));
      case CUPTI_ACTIVITY_KIND_RUNTIME:
      case CUPTI_ACTIVITY_KIND_DRIVER:
        return write_call(as<CUpti_ActivityAPI>(activity));
      case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
        return write_wait(as<CUpti_ActivitySynchronization2>(activity));
      case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
        return write_event(as<CUpti_ActivityCudaEvent2>(activity));
      case CUPTI_ACTIVITY_KIND_DEVICE: {
        const auto& device = as<CUpti_ActivityDevice5>(activity);
        return write_device_note(spool::NoteKind::kDeviceName,
                                 device.name != nullptr ? device.name : "", device.id);
      }
      default:
        return;
    }
  }

  std::uint64_t unfinished() const { return unfinished_; }
  bool has_kept_work() const { return has_kept_work_; }

 private:
  template <typename Activity>
  static const Activity& as(const CUpti_Activity& activity) {
    return reinterpret_cast<const Activity&>(activity);
  }

  /// A forced flush also hands over work that is still queued or running, without its times.
  void write_work(const spool::DeviceWork& work) {
    if (capture_is_bounded && unwanted_slot(work.correlation) == work.correlation) return;
    if (work.start_ns <= 0 || work.end_ns < work.start_ns) {
      ++unfinished_;
    } else {
      thread_log().write(spool::RecordType::kDeviceWork, 0, work);
      has_kept_work_ = true;
    }
  }

  static void write_wait(const CUpti_ActivitySynchronization2& wait) {
    const bool is_known = wait.type >= CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE &&
                          wait.type <= CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE;
    if (!is_known || wait.start == 0 || wait.end < wait.start) return;
    if (!capture_was_on(static_cast<std::int64_t>(wait.start))) return;
    thread_log().write(spool::RecordType::kDeviceWait, 0,
                       spool::DeviceWait{.start_ns = static_cast<std::int64_t>(wait.start),
                                         .end_ns = static_cast<std::int64_t>(wait.end),
                                         .kind = static_cast<spool::WaitKind>(wait.type),
                                         .correlation = wait.correlationId,
                                         .context = wait.contextId,
                                         .stream = wait.streamId,
                                         .event = wait.cudaEventId});
  }

  static void write_event(const CUpti_ActivityCudaEvent2& event) {
    if (capture_is_bounded && unwanted_slot(event.correlationId) == event.correlationId) return;
    thread_log().write(spool::RecordType::kEventRecord, 0,
                       spool::EventRecord{.context = event.contextId,
                                          .event = event.eventId,
                                          .correlation = event.correlationId,
                                          .stream = event.streamId});
  }

  void write_call(const CUpti_ActivityAPI& call) {
    if (!capture_was_on(static_cast<std::int64_t>(call.start))) {
      unwanted_slot(call.correlationId) = call.correlationId;
      return;
    }
    const bool is_driver = call.kind == CUPTI_ACTIVITY_KIND_DRIVER;
    const std::uint32_t name =
        call_name(is_driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API, call.cbid);
    if (name == 0 || call.start == 0 || call.end < call.start) return;
    thread_log().write(spool::RecordType::kApiCall, 0,
                       spool::ApiCall{.start_ns = static_cast<std::int64_t>(call.start),
                                      .end_ns = static_cast<std::int64_t>(call.end),
                                      .name = name,
                                      .correlation = call.correlationId,
                                      .thread_id = call.threadId,
                                      .is_driver = is_driver ? 1U : 0U});
  }

  /// 0 for one of kIdleCalls.
  std::uint32_t call_name(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    const auto [entry, is_new] = call_names_.try_emplace({domain, id}, 0);
    if (!is_new) return entry->second;
    const std::string_view name = name_of_call(cupti_, domain, id);
    if (!is_idle_call(name)) {
      entry->second =
          string_id(name.empty() ? "CUDA call " + std::to_string(id) : std::string(name));
    }
    return entry->second;
  }

  const Cupti& cupti_;
  std::map<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>, std::uint32_t> call_names_;
  std::uint64_t unfinished_ = 0;
  bool has_kept_work_ = false;
};

}  // namespace

void skip_idle_calls(const Cupti& cupti) {
  if (cupti.record_queries != nullptr) cupti.record_queries(0);
  if (cupti.enable_runtime_call == nullptr || cupti.enable_driver_call == nullptr) return;
  // A newer CUPTI has more calls than our headers count.
  for (CUpti_CallbackId id = 1; id < 2 * CUPTI_DRIVER_TRACE_CBID_SIZE; ++id) {
    if (is_idle_call(name_of_call(cupti, CUPTI_CB_DOMAIN_RUNTIME_API, id))) {
      cupti.enable_runtime_call(id, 0);
    }
    if (is_idle_call(name_of_call(cupti, CUPTI_CB_DOMAIN_DRIVER_API, id))) {
      cupti.enable_driver_call(id, 0);
    }
  }
}

bool spool_activities(const Cupti& cupti, std::span<std::uint8_t> buffer) {
  if (buffer.empty()) return false;
  ActivityCopier copier(cupti);
  CUptiResult result = CUPTI_SUCCESS;
  for (const bool wants_calls : {true, false}) {  // Calls first: they decide which work is kept.
    CUpti_Activity* activity = nullptr;
    while ((result = cupti.next_record(buffer.data(), buffer.size(), &activity)) == CUPTI_SUCCESS) {
      if (is_call(*activity) == wants_calls) copier.copy(*activity);
    }
  }
  // Any other end is a record that was still being written.
  const std::uint64_t unfinished =
      copier.unfinished() + (result == CUPTI_ERROR_MAX_LIMIT_REACHED ? 0 : 1);
  if (unfinished > 0) write_device_note(spool::NoteKind::kUnfinished, "", unfinished);
  return copier.has_kept_work();
}

void note_dropped_activities(const Cupti& cupti) {
  std::size_t dropped = 0;
  if (cupti.dropped_records(nullptr, 0, &dropped) == CUPTI_SUCCESS && dropped > 0) {
    write_device_note(spool::NoteKind::kDropped, "", dropped);
  }
}

}  // namespace weft::capture
