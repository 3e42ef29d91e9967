// Devices, errors, and the bracket around every API call.

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "tests/support/gpu/runtime.h"

namespace weft::sim {
namespace {

std::atomic<Observer*> the_observer;
std::atomic<std::uint32_t> last_correlation_id;
std::atomic<bool> was_forked;
std::atomic<bool> was_chosen[kMaxDevices];
std::atomic<bool> has_failed[kMaxDevices];
std::atomic<bool> peer_access[kMaxDevices][kMaxDevices];

thread_local int selected_device = 0;
thread_local cudaError_t last_error = cudaSuccess;
thread_local const ApiCall* outer_call = nullptr;
thread_local std::minstd_rand generator;

int setting(const char* name, int fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : fallback;
}

void initialise() {
  thread_local bool has_entered = false;  // The injected library may call back in.
  if (std::exchange(has_entered, true)) return;
  static std::once_flag once;
  std::call_once(once, [] {
    pthread_atfork(nullptr, nullptr, [] { was_forked = true; });
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    void* library = path != nullptr && device_count() > 0 ? dlopen(path, RTLD_NOW) : nullptr;
    void* entry = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
    if (entry != nullptr) reinterpret_cast<int (*)()>(entry)();
  });
}

}  // namespace

std::uint64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void pause() { std::this_thread::sleep_for(std::chrono::microseconds(30)); }

void seed_thread(std::uint32_t salt) {
  std::seed_seq seeds{static_cast<std::uint32_t>(setting("WEFT_SIMULATED_SEED", 1)), salt};
  generator.seed(seeds);
}

std::uint32_t random_below(std::uint32_t limit) { return generator() % limit; }

int device_count() { return std::clamp(setting("WEFT_SIMULATED_GPUS", 4), 0, kMaxDevices); }
int current_device() { return selected_device; }
bool has_context(int device) { return was_chosen[device]; }

void check_device(int device) {
  require(device >= 0 && device < device_count(), cudaErrorInvalidDevice);
}

void fail_device(int device, const char* reason) {
  std::fprintf(stderr, "simulated GPU %d failed: %s\n", device, reason);
  has_failed[device] = true;
}

void check_device_health(int device) { require(!has_failed[device], cudaErrorLaunchFailure); }
bool has_peer_access(int device, int peer) { return device == peer || peer_access[device][peer]; }
void enable_peer_access(int device, int peer) { peer_access[device][peer] = true; }

void set_observer(Observer* observer) { the_observer = observer; }

void report_start(const Activity& activity) {
  if (Observer* observer = the_observer) observer->on_start(activity);
}

void report(const Sync& sync) {
  if (Observer* observer = the_observer) observer->on_sync(sync);
}

void report(const Activity& activity) {
  if (Observer* observer = the_observer) observer->on_activity(activity);
}

std::uint32_t current_correlation_id() { return outer_call->correlation_id; }

ApiCall::ApiCall(const char* function) : name(function) {
  initialise();
  if (outer_call != nullptr) return;
  outer_call = this;
  correlation_id = ++last_correlation_id;
  start_ns = now_ns();
  if (Observer* observer = the_observer) observer->on_enter(*this);
}

ApiCall::~ApiCall() {
  if (outer_call != this) return;
  end_ns = now_ns();
  if (Observer* observer = the_observer) observer->on_exit(*this);
  outer_call = nullptr;
}

cudaError_t api(const char* name, const std::function<void()>& body) {
  const ApiCall call(name);
  try {
    require(!was_forked, cudaErrorInitializationError, "the process forked after using CUDA");
    require(device_count() > 0, cudaErrorNoDevice);
    body();
    return cudaSuccess;
  } catch (const Rejection& rejection) {
    if (rejection.reason != nullptr) {
      std::fprintf(stderr, "simulated GPU: %s: %s\n", name, rejection.reason);
    }
    if (rejection.code != cudaErrorNotReady) last_error = rejection.code;
    return rejection.code;
  }
}

}  // namespace weft::sim

using namespace weft::sim;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorName(cudaError_t error) {
#define WEFT_NAME(code) \
  if (error == (code)) return #code
  WEFT_NAME(cudaSuccess);
  WEFT_NAME(cudaErrorInvalidValue);
  WEFT_NAME(cudaErrorMemoryAllocation);
  WEFT_NAME(cudaErrorInitializationError);
  WEFT_NAME(cudaErrorInvalidConfiguration);
  WEFT_NAME(cudaErrorInvalidPitchValue);
  WEFT_NAME(cudaErrorNoDevice);
  WEFT_NAME(cudaErrorInvalidDevice);
  WEFT_NAME(cudaErrorDeviceUninitialized);
  WEFT_NAME(cudaErrorInvalidResourceHandle);
  WEFT_NAME(cudaErrorIllegalState);
  WEFT_NAME(cudaErrorNotReady);
  WEFT_NAME(cudaErrorPeerAccessAlreadyEnabled);
  WEFT_NAME(cudaErrorLaunchFailure);
  WEFT_NAME(cudaErrorStreamCaptureUnsupported);
  WEFT_NAME(cudaErrorStreamCaptureInvalidated);
  WEFT_NAME(cudaErrorStreamCaptureUnjoined);
  WEFT_NAME(cudaErrorStreamCaptureIsolation);
  WEFT_NAME(cudaErrorCapturedEvent);
#undef WEFT_NAME
  return "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) { return cudaDriverGetVersion(version); }

cudaError_t cudaGetDeviceCount(int* count) {
  return api(__func__, [&] { *count = device_count(); });
}

cudaError_t cudaGetDevice(int* device) {
  return api(__func__, [&] { *device = selected_device; });
}

cudaError_t cudaSetDevice(int device) {
  return api(__func__, [&] {
    check_device(device);
    selected_device = device;
    was_chosen[device] = true;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return api(__func__, [&] {
    check_device(device);
    *properties = {};
    std::strcpy(properties->name, "simulated GPU");
    std::snprintf(properties->uuid.bytes, sizeof properties->uuid, "simulated-%c", 'a' + device);
    properties->major = 9;
    properties->totalGlobalMem = kDeviceBytes;
    properties->sharedMemPerBlock = kSharedBytesPerBlock;
    properties->multiProcessorCount = kMultiprocessors;
    properties->maxThreadsPerBlock = 1024;
    properties->warpSize = 32;
    properties->pciBusID = device + 1;
    properties->unifiedAddressing = properties->canMapHostMemory = 1;
    properties->concurrentKernels = properties->memoryPoolsSupported = 1;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return api(__func__, [&] {
    check_device(device);
    const std::pair<cudaDeviceAttr, int> answers[] = {
        {cudaDevAttrComputeCapabilityMajor, 9}, {cudaDevAttrComputeCapabilityMinor, 0},
        {cudaDevAttrMemoryPoolsSupported, 1},   {cudaDevAttrMultiProcessorCount, kMultiprocessors},
        {cudaDevAttrMaxThreadsPerBlock, 1024},  {cudaDevAttrUnifiedAddressing, 1}};
    const auto* answer =
        std::ranges::find(answers, attribute, &std::pair<cudaDeviceAttr, int>::first);
    require(answer != std::end(answers), cudaErrorInvalidValue, "this attribute is not simulated");
    *value = answer->second;
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int length, int device) {
  return api(__func__, [&] {
    check_device(device);
    std::snprintf(text, length, "0000:%02X:00.0", device + 1);
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* text) {
  return api(__func__, [&] {
    unsigned bus = 0;
    require(std::sscanf(text, "%*x:%x", &bus) == 1, cudaErrorInvalidValue, "not a bus id");
    *device = static_cast<int>(bus) - 1;
    check_device(*device);
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return api(__func__, [&] {
    check_device(device);
    check_device(peer);
    *can_access = device != peer && setting("WEFT_SIMULATED_PEER_ACCESS", 1) != 0;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return api(__func__, [&] {
    int can_access = 0;
    cudaDeviceCanAccessPeer(&can_access, selected_device, peer);
    require(can_access != 0, cudaErrorInvalidDevice, "that device is no peer of the current one");
    require(flags == 0, cudaErrorInvalidValue, "the flags must be 0");
    require(!peer_access[selected_device][peer].exchange(true), cudaErrorPeerAccessAlreadyEnabled);
  });
}

cudaError_t cudaDeviceSynchronize() {
  return api(__func__, [&] {
    forbid_during_capture();
    report(Sync{Sync::Kind::kHostForAll, selected_device});
    synchronize_device(selected_device);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
