// CUPTI's activity API over the stand-in runtime, with the record structs of the real headers.
// WEFT_SIMULATED_CUPTI_VERSION changes the version that it reports, and WEFT_SIMULATED_CUPTI_DROPS
// makes it drop so many kernel records.

#include <cupti.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <bitset>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "tests/support/gpu/simulator.h"

namespace weft::sim {
namespace {

std::uint32_t cupti_setting(const char* variable, std::uint32_t fallback) {
  const char* text = std::getenv(variable);
  return text != nullptr ? static_cast<std::uint32_t>(std::stoul(text)) : fallback;
}

std::uint64_t real_time_ns() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1'000'000'000ULL + time.tv_nsec;
}

std::size_t activity_bytes(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return sizeof(CUpti_ActivityKernel9);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return sizeof(CUpti_ActivityMemcpy6);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return sizeof(CUpti_ActivityDevice5);
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
      return sizeof(CUpti_ActivityAPI);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return sizeof(CUpti_ActivitySynchronization2);
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
      return sizeof(CUpti_ActivityCudaEvent2);
    default:
      return 0;
  }
}

thread_local std::optional<Sync> sync_of_call;

class ActivityTracer final : public Observer {
 public:
  void on_exit(const ApiCall& call) override {
    const std::lock_guard lock(mutex);
    const bool is_driver = std::strncmp(call.name, "cuda", 4) != 0;
    CUpti_ActivityAPI record{};
    record.kind = is_driver ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME;
    record.cbid = call_id(std::string(call.name) + (is_driver ? "_v2" : "_v3020"));
    record.processId = getpid();
    record.threadId = has_system_thread_ids ? gettid() : static_cast<std::uint32_t>(pthread_self());
    record.correlationId = call.correlation_id;
    if (!skipped_calls.contains(record.cbid)) add(timed(record, call));
    if (const auto sync = std::exchange(sync_of_call, {})) add_sync(*sync, call);
  }

  void on_sync(const Sync& sync) override { sync_of_call = sync; }

  void on_activity(const Activity& activity) override {
    const std::lock_guard lock(mutex);
    if (activity.kind == Activity::Kind::kKernel) return add_kernel(activity);
    if (activity.kind == Activity::Kind::kFill) return add_fill(activity);
    const bool crosses = activity.from_device != kHost && activity.to_device != kHost &&
                         activity.from_device != activity.to_device;
    crosses ? add_peer_copy(activity) : add_copy(activity);
  }

  void deliver() {
    if (buffer_ != nullptr) complete(nullptr, 0, std::exchange(buffer_, nullptr), size_, used_);
  }

  std::mutex mutex;  // Guards everything.
  bool is_subscribed = false;
  bool has_system_thread_ids = false;
  std::bitset<CUPTI_ACTIVITY_KIND_COUNT> enabled;
  std::set<CUpti_CallbackId> skipped_calls;
  bool records_queries = true;
  std::size_t traced = 0;
  std::int64_t clock_offset_ns = static_cast<std::int64_t>(real_time_ns() - now_ns());
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;

  // The client asks for these from within its callbacks.
  std::mutex names_mutex;
  // Other calls get their ids when first made.
  std::deque<std::string> call_names = {"cudaStreamQuery_v3020", "cudaEventQuery_v3020",
                                        "cudaGetDevice_v3020", "cudaSetDevice_v3020",
                                        "cudaGetLastError_v3020"};
  std::size_t dropped = 0;

 private:
  CUpti_CallbackId call_id(const std::string& name) {
    const std::lock_guard lock(names_mutex);
    const auto id = std::find(call_names.begin(), call_names.end(), name) - call_names.begin();
    if (id == std::ssize(call_names)) call_names.push_back(name);
    return static_cast<CUpti_CallbackId>(id + 1);
  }

  template <typename Record, typename Source>
  Record timed(Record record, const Source& source) const {
    record.start = source.start_ns + clock_offset_ns;
    record.end = source.end_ns + clock_offset_ns;
    return record;
  }

  template <typename Record>
  Record placed(CUpti_ActivityKind kind, const Activity& activity) {
    describe_device(activity.device);
    Record record{};
    record.kind = kind;
    record.deviceId = activity.device;
    record.contextId = activity.device + 1;
    record.streamId = activity.stream_id;
    record.correlationId = activity.correlation_id;
    record.graphId = activity.graph_id;
    return timed(record, activity);
  }

  void describe_device(int device) {
    if (!described_.insert(device).second) return;
    CUpti_ActivityDevice5 record{};
    record.kind = CUPTI_ACTIVITY_KIND_DEVICE;
    record.id = device;
    record.name = "simulated GPU";
    add(record);
  }

  void add_kernel(const Activity& activity) {
    auto record = placed<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, activity);
    record.name = kernel_names_.insert(activity.name).first->c_str();
    record.gridX = static_cast<std::int32_t>(activity.grid.x);
    record.gridY = static_cast<std::int32_t>(activity.grid.y);
    record.gridZ = static_cast<std::int32_t>(activity.grid.z);
    record.blockX = static_cast<std::int32_t>(activity.block.x);
    record.blockY = static_cast<std::int32_t>(activity.block.y);
    record.blockZ = static_cast<std::int32_t>(activity.block.z);
    record.dynamicSharedMemory = static_cast<std::int32_t>(activity.shared_bytes);
    if (drops_left_ == 0) return add(record);
    --drops_left_;
    drop();
  }

  void add_sync(const Sync& sync, const ApiCall& call) {
    const auto placed_in_stream = [&](auto record, CUpti_ActivityKind kind) {
      record.kind = kind;
      record.correlationId = call.correlation_id;
      record.contextId = sync.device + 1;
      record.streamId = sync.stream_id;
      return record;
    };
    if (sync.kind == Sync::Kind::kRecord) {
      auto record = placed_in_stream(CUpti_ActivityCudaEvent2{}, CUPTI_ACTIVITY_KIND_CUDA_EVENT);
      record.eventId = sync.event_id;
      return add(record);
    }
    auto record =
        placed_in_stream(CUpti_ActivitySynchronization2{}, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
    record.type = static_cast<CUpti_ActivitySynchronizationType>(sync.kind);
    record.cudaEventId = sync.event_id;
    if (records_queries || !sync.is_unfinished) add(timed(record, call));
  }

  void add_fill(const Activity& activity) {
    auto record = placed<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, activity);
    record.bytes = activity.bytes;
    record.value = activity.fill_value;
    record.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    add(record);
  }

  void add_copy(const Activity& activity) {
    const bool from_host = activity.from_device == kHost;
    const bool to_host = activity.to_device == kHost;
    const auto memory = [](bool on_host) {
      return on_host ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    };
    auto record = placed<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY, activity);
    record.bytes = activity.bytes;
    record.srcKind = memory(from_host);
    record.dstKind = memory(to_host);
    record.copyKind = to_host ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
    if (from_host) {
      record.copyKind = to_host ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOH : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    }
    add(record);
  }

  void add_peer_copy(const Activity& activity) {
    auto record = placed<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2, activity);
    record.bytes = activity.bytes;
    record.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
    record.srcKind = record.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    record.srcDeviceId = activity.from_device;
    record.dstDeviceId = activity.to_device;
    add(record);
  }

  template <typename Record>
  void add(const Record& record) {
    if (!enabled[record.kind]) return;
    ++traced;
    if (used_ + sizeof(record) > size_) deliver();
    if (buffer_ == nullptr) {
      std::size_t most_records = 0;
      used_ = 0;
      request(&buffer_, &size_, &most_records);
      if (buffer_ == nullptr) return drop();
      if (reinterpret_cast<std::uintptr_t>(buffer_) % 8 != 0) std::abort();
    }
    std::memcpy(buffer_ + used_, &record, sizeof(record));
    used_ += sizeof(record);
  }

  void drop() {
    const std::lock_guard lock(names_mutex);
    ++dropped;
  }

  std::uint8_t* buffer_ = nullptr;
  std::size_t size_ = 0;
  std::size_t used_ = 0;
  std::set<int> described_;
  std::set<std::string> kernel_names_;
  std::uint32_t drops_left_ = cupti_setting("WEFT_SIMULATED_CUPTI_DROPS", 0);
};

ActivityTracer& tracer() {
  static auto* const one = new ActivityTracer;
  return *one;
}

CUptiResult switch_kind(CUpti_ActivityKind kind, bool on) {
  const std::lock_guard lock(tracer().mutex);
  if (activity_bytes(kind) == 0) return CUPTI_ERROR_NOT_COMPATIBLE;
  if (tracer().request == nullptr) return CUPTI_ERROR_NOT_INITIALIZED;
  tracer().enabled[kind] = on;
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) tracer().skipped_calls.clear();
  set_observer(&tracer());
  return CUPTI_SUCCESS;
}

}  // namespace

std::size_t traced_records() {
  const std::lock_guard lock(tracer().mutex);
  return tracer().traced;
}

}  // namespace weft::sim

using weft::sim::tracer;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = weft::sim::cupti_setting("WEFT_SIMULATED_CUPTI_VERSION", CUPTI_API_VERSION);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "a simulated CUPTI error";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc /*callback*/,
                           void* /*data*/) {
  if (subscriber == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(tracer().mutex);
  if (std::exchange(tracer().is_subscribed, true)) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&tracer());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, std::uint32_t id,
                                 const char** name) {
  const std::lock_guard lock(tracer().names_mutex);
  if (id == 0 || id > tracer().call_names.size()) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = tracer().call_names[id - 1].c_str();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  const std::lock_guard lock(tracer().mutex);
  if (tracer().enabled.any()) return CUPTI_ERROR_NOT_SUPPORTED;
  tracer().has_system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  if (clock == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(tracer().mutex);
  const std::uint64_t before_ns = weft::sim::now_ns();
  const std::uint64_t client_ns = clock();
  const bool is_our_clock = before_ns <= client_ns && client_ns <= weft::sim::now_ns();
  tracer().clock_offset_ns = is_our_clock ? 0 : static_cast<std::int64_t>(client_ns - before_ns);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(tracer().mutex);
  tracer().request = request;
  tracer().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return weft::sim::switch_kind(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return weft::sim::switch_kind(kind, false);
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, std::uint8_t on) {
  const std::lock_guard lock(tracer().mutex);
  tracer().skipped_calls.insert(id);
  if (on != 0) tracer().skipped_calls.erase(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, std::uint8_t on) {
  return cuptiActivityEnableRuntimeApi(id, on);  // One list numbers both.
}

CUptiResult cuptiActivityEnableAllSyncRecords(std::uint8_t on) {
  const std::lock_guard lock(tracer().mutex);
  tracer().records_queries = on != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t /*flags*/) {
  const std::lock_guard lock(tracer().mutex);
  if (tracer().complete == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  tracer().deliver();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used,
                                       CUpti_Activity** record) {
  if (buffer == nullptr || record == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  std::uint8_t* next = buffer;
  if (*record != nullptr) {
    next = reinterpret_cast<std::uint8_t*>(*record) + weft::sim::activity_bytes((*record)->kind);
  }
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/,
                                              std::size_t* dropped) {
  if (dropped == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const std::lock_guard lock(tracer().names_mutex);
  *dropped = std::exchange(tracer().dropped, 0);
  return CUPTI_SUCCESS;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
