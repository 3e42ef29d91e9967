#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

/// What the stand-ins for cuBLASLt, NCCL and CUPTI need from the stand-in CUDA runtime.
/// WEFT_SIMULATED_GPUS sets the number of devices (4), and WEFT_SIMULATED_SEED the random delays.
namespace weft::sim {

constexpr int kHost = -1;

/// The simulated GPUs' clock: CLOCK_MONOTONIC.
std::uint64_t now_ns();

int device_count();
int current_device();
/// Whether any thread has chosen the device, which makes its primary context.
bool has_context(int device);
/// The device whose memory holds all these bytes; kHost if they are not within one allocation.
int device_of(const void* address, std::size_t bytes = 1);
/// Whether a kernel on `device` may touch all these bytes: its own, a mapped peer's, or pinned.
bool is_accessible(int device, const void* address, std::size_t bytes = 1);
/// -1 if there is no such stream. The null stream belongs to the current device.
int device_of_stream(cudaStream_t stream);

/// One piece of work on a device. Whoever queues it fills the first group of fields.
struct Activity {
  enum class Kind { kSilent, kKernel, kCopy, kFill };
  Kind kind = Kind::kSilent;
  std::string name;  ///< Of a kernel; may be mangled.
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  std::size_t bytes = 0;
  int from_device = kHost;
  int to_device = kHost;
  int fill_value = 0;
  /// It takes every register of every SM, as cuBLAS's GEMMs do on Hopper. Until it ends no other
  /// kernel starts on its device, and only copies to or from elsewhere do.
  bool fills_device = false;
  int spared_sms = 0;  ///< It takes all but these, so only kernels that need no more start.
  int needed_sms = 1;

  int device = 0;
  std::uint32_t stream_id = 0;
  std::uint32_t correlation_id = 0;  ///< Of the call that queued it, or launched its graph.
  std::uint32_t graph_id = 0;        ///< 0 outside a graph.
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
};

/// Runs `work` on the stream's own thread after all that was queued before; under capture, at each
/// launch of the graph instead. Work that waits calls pause() in its loop. If it throws, the reason
/// is printed and the device fails for good, as after an illegal address.
cudaError_t enqueue(cudaStream_t stream, Activity activity, std::function<void()> work);

/// Freeing memory waits for all work on its device.
void wait_as_free_does(int device);

/// Gives up the CPU for some tens of microseconds.
void pause();

/// Brackets an API call: numbers it and tells the observer. Nested calls count as the outer one.
class ApiCall {
 public:
  explicit ApiCall(const char* function);
  ~ApiCall();
  ApiCall(const ApiCall&) = delete;
  ApiCall& operator=(const ApiCall&) = delete;

  const char* name;  ///< "cudaMemcpyAsync"; the driver's calls start with "cu" and a capital.
  std::uint32_t correlation_id = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
};

/// What an API call does with an event, a stream or a whole device.
struct Sync {
  enum class Kind { kRecord, kHostForEvent, kStreamForEvent, kHostForStream, kHostForAll };
  Kind kind = Kind::kRecord;
  int device = 0;
  std::uint32_t stream_id = ~0U;
  std::uint32_t event_id = ~0U;
  bool is_unfinished = false;  ///< A query that found so.
};

/// How many records the stand-in CUPTI has made, and so charged the program for.
std::size_t traced_records();

class Observer {
 public:
  virtual ~Observer() = default;
  /// Both on the calling thread.
  virtual void on_enter(const ApiCall&) {}
  virtual void on_exit(const ApiCall&) {}
  /// Between the two.
  virtual void on_sync(const Sync&) {}
  /// On the stream's thread, once the work has its place on the device. Never for kSilent.
  virtual void on_start(const Activity&) {}
  /// On the stream's thread, before anyone can see that the work is done. Never for kSilent.
  virtual void on_activity(const Activity&) {}
};

/// There is one observer at most, and it must never be destroyed. Null removes it.
void set_observer(Observer* observer);

}  // namespace weft::sim
