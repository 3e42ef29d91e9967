#pragma once

#include <memory>
#include <vector>

#include "tests/support/gpu/simulator.h"

/// Shared by the files of the stand-in runtime. Its tables are never destroyed, since stream
/// threads outlive main().
namespace weft::sim {

constexpr int kMaxDevices = 16;
constexpr int kMultiprocessors = 132;
constexpr std::size_t kSharedBytesPerBlock = 48 << 10;
constexpr std::size_t kDeviceBytes = std::size_t{4} << 30;

struct Rejection {
  cudaError_t code;
  const char* reason;  ///< Printed. Null for the answers that correct programs get too.
};

inline void require(bool condition, cudaError_t code, const char* reason = nullptr) {
  if (!condition) throw Rejection{code, reason};
}

/// Runs the body of an API call and turns its Rejection into the call's error.
cudaError_t api(const char* name, const std::function<void()>& body);

void check_device(int device);
void fail_device(int device, const char* reason);
void check_device_health(int device);
bool has_peer_access(int device, int peer);
void enable_peer_access(int device, int peer);

/// Below `limit`, from the calling thread's seeded sequence.
std::uint32_t random_below(std::uint32_t limit);
void seed_thread(std::uint32_t salt);
void report_start(const Activity& activity);
void report(const Activity& activity);
void report(const Sync& sync);
std::uint32_t current_correlation_id();

/// Where the CPU has protection keys, threads that have not called this fault on device memory.
void become_device_thread();

/// Completes when one piece of queued work has.
struct Mark {
  bool is_done = false;
  std::uint64_t time_ns = 0;
};
using MarkPtr = std::shared_ptr<Mark>;

/// enqueue() for use within api().
void submit(cudaStream_t stream, Activity activity, std::function<void()> work);
void synchronize_stream(cudaStream_t stream);
void synchronize_device(int device);
bool is_capturing(cudaStream_t stream);
/// For the calls that a capture in progress prohibits.
void forbid_during_capture();

}  // namespace weft::sim
