// Allocations and IPC. New memory is filled with NaNs and ends at a guard page.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "tests/support/gpu/runtime.h"

namespace weft::sim {
namespace {

constexpr std::size_t kPageBytes = 4096;
constexpr std::size_t kAlignment = 256;
constexpr std::size_t kPoisonedBytes = 4 << 20;  // Pages beyond these cost nothing until used.

enum class Origin { kMalloc, kPool, kImported, kPinned, kRegistered };

int protection_key() {
  static const int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  return key;
}

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

struct Allocation {
  Origin origin;
  int device;
  std::size_t bytes;
  int file = -1;
  char* start = nullptr;
  char* pages = nullptr;
  int importer = kHost;

  std::size_t mapped_bytes() const { return round_up(bytes, kPageBytes); }

  void map() {
    void* range = mmap(nullptr, mapped_bytes() + kPageBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(range != MAP_FAILED, cudaErrorMemoryAllocation);
    pages = static_cast<char*>(range);
    const int access = PROT_READ | PROT_WRITE;
    const int sharing = file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    require(mmap(pages, mapped_bytes(), access, sharing | MAP_FIXED, file, 0) != MAP_FAILED,
            cudaErrorMemoryAllocation);
    start = pages + mapped_bytes() - round_up(bytes, kAlignment);
    if (origin != Origin::kImported) std::memset(start, 0xff, std::min(bytes, kPoisonedBytes));
    if (device != kHost && protection_key() >= 0) {
      pkey_mprotect(pages, mapped_bytes(), access, protection_key());
    }
  }

  ~Allocation() {
    if (pages != nullptr) munmap(pages, mapped_bytes() + kPageBytes);
    if (file >= 0) close(file);
  }
};
using AllocationPtr = std::shared_ptr<Allocation>;

struct IpcHandle {
  pid_t process;
  int file;
  ino_t inode;
  int device;
  std::size_t bytes;
};

std::mutex memory_mutex;
auto& allocations = *new std::map<const char*, AllocationPtr, std::greater<>>;

AllocationPtr find_allocation(const void* address, std::size_t bytes) {
  const auto* first = static_cast<const char*>(address);
  const std::lock_guard lock(memory_mutex);
  const auto entry = allocations.lower_bound(first);
  if (entry == allocations.end()) return nullptr;
  const std::size_t offset = first - entry->first;
  const std::size_t size = entry->second->bytes;
  return offset < size && bytes <= size - offset ? entry->second : nullptr;
}

void* remember(const AllocationPtr& allocation) {
  const std::lock_guard lock(memory_mutex);
  allocations[allocation->start] = allocation;
  return allocation->start;
}

void* allocate(Origin origin, int device, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  require(bytes <= kDeviceBytes, cudaErrorMemoryAllocation);
  const AllocationPtr allocation = std::make_shared<Allocation>(origin, device, bytes);
  if (origin == Origin::kMalloc) {
    allocation->file = memfd_create("simulated GPU", MFD_CLOEXEC);
    require(ftruncate(allocation->file, static_cast<off_t>(allocation->mapped_bytes())) == 0,
            cudaErrorMemoryAllocation, "out of file descriptors");
  }
  allocation->map();
  return remember(allocation);
}

/// The memory stays mapped for as long as the result is held.
AllocationPtr forget(void* address, std::initializer_list<Origin> origins) {
  const std::lock_guard lock(memory_mutex);
  const auto entry = allocations.find(static_cast<char*>(address));
  require(entry != allocations.end() && std::ranges::count(origins, entry->second->origin) > 0,
          cudaErrorInvalidValue, "not the start of a live allocation of this kind");
  return allocations.extract(entry).mapped();
}

void release(void* address, std::initializer_list<Origin> origins) {
  forbid_during_capture();
  if (address == nullptr) return;
  const int device = device_of(address);
  synchronize_device(device == kHost ? current_device() : device);
  forget(address, origins);
}

ino_t inode_of(int file) {
  struct stat status = {};
  fstat(file, &status);
  return status.st_ino;
}

}  // namespace

void become_device_thread() {
  if (protection_key() >= 0) pkey_set(protection_key(), 0);
}

int device_of(const void* address, std::size_t bytes) {
  const AllocationPtr allocation = find_allocation(address, bytes);
  return allocation ? allocation->device : kHost;
}

bool is_accessible(int device, const void* address, std::size_t bytes) {
  const AllocationPtr allocation = find_allocation(address, bytes);
  if (!allocation) return false;
  if (allocation->origin == Origin::kImported) return device == allocation->importer;
  if (allocation->origin == Origin::kPool) return device == allocation->device;
  return allocation->device == kHost || has_peer_access(device, allocation->device);
}

}  // namespace weft::sim

using namespace weft::sim;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaMalloc(void** address, size_t bytes) {
  return api(__func__, [&] {
    forbid_during_capture();
    *address = allocate(Origin::kMalloc, current_device(), bytes);
  });
}

cudaError_t cudaFree(void* address) {
  return api(__func__, [&] { release(address, {Origin::kMalloc, Origin::kPool}); });
}

cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t stream) {
  return api(__func__, [&] {
    submit(stream, {}, [] {});
    *address = allocate(Origin::kPool, device_of_stream(stream), bytes);
  });
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  return api(__func__, [&] {
    if (address == nullptr) return;
    // The memory goes with the work: once it has run, or with the graph that captured it.
    submit(stream, {}, [allocation = forget(address, {Origin::kMalloc, Origin::kPool})] {
      std::memset(allocation->start, 0xff, std::min(allocation->bytes, kPoisonedBytes));
    });
  });
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned) {
  return api(__func__, [&] {
    forbid_during_capture();
    *address = allocate(Origin::kPinned, kHost, bytes);
  });
}

cudaError_t cudaMallocHost(void** address, size_t bytes) {
  return cudaHostAlloc(address, bytes, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void* address) {
  return api(__func__, [&] { release(address, {Origin::kPinned}); });
}

cudaError_t cudaHostRegister(void* address, size_t bytes, unsigned) {
  return api(__func__, [&] {
    require(address != nullptr && bytes > 0, cudaErrorInvalidValue, "an empty range");
    require(!find_allocation(address, 1), cudaErrorHostMemoryAlreadyRegistered);
    const AllocationPtr allocation = std::make_shared<Allocation>(Origin::kRegistered, kHost, bytes,
                                                                  -1, static_cast<char*>(address));
    remember(allocation);
  });
}

cudaError_t cudaHostUnregister(void* address) {
  return api(__func__, [&] { release(address, {Origin::kRegistered}); });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
  return api(__func__, [&] {
    const AllocationPtr allocation = find_allocation(on_host, 1);
    require(allocation && allocation->device == kHost && flags == 0, cudaErrorInvalidValue,
            "not pinned host memory");
    *on_device = on_host;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return api(__func__, [&] {
    *attributes = {.type = cudaMemoryTypeUnregistered, .device = cudaInvalidDeviceId};
    const AllocationPtr allocation = find_allocation(address, 1);
    if (!allocation) return;
    const bool on_host = allocation->device == kHost;
    attributes->type = on_host ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    attributes->device = on_host ? current_device() : allocation->device;
    attributes->hostPointer = on_host ? const_cast<void*>(address) : nullptr;
    if (is_accessible(current_device(), address)) {
      attributes->devicePointer = const_cast<void*>(address);
    }
  });
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* address) {
  return api(__func__, [&] {
    const AllocationPtr allocation = find_allocation(address, 1);
    require(allocation && allocation->origin == Origin::kMalloc && allocation->start == address,
            cudaErrorInvalidValue, "not the start of a cudaMalloc block");
    const IpcHandle fields{getpid(), allocation->file, inode_of(allocation->file),
                           allocation->device, allocation->bytes};
    *handle = {};
    std::memcpy(handle->reserved, &fields, sizeof fields);
  });
}

cudaError_t cudaIpcOpenMemHandle(void** address, cudaIpcMemHandle_t handle, unsigned flags) {
  return api(__func__, [&] {
    forbid_during_capture();
    IpcHandle fields;
    std::memcpy(&fields, handle.reserved, sizeof fields);
    require(flags == cudaIpcMemLazyEnablePeerAccess, cudaErrorInvalidValue, "wrong flags");
    require(fields.process != getpid(), cudaErrorDeviceUninitialized,
            "a process cannot open its own handle");
    const std::string path =
        "/proc/" + std::to_string(fields.process) + "/fd/" + std::to_string(fields.file);
    const AllocationPtr allocation = std::make_shared<Allocation>(
        Origin::kImported, fields.device, fields.bytes, open(path.c_str(), O_RDWR | O_CLOEXEC));
    require(allocation->file >= 0 && inode_of(allocation->file) == fields.inode,
            cudaErrorInvalidResourceHandle, "the handle's memory is gone");
    allocation->importer = current_device();
    int can_access = 0;
    cudaDeviceCanAccessPeer(&can_access, current_device(), fields.device);
    require(can_access != 0 || fields.device == current_device(), cudaErrorPeerAccessUnsupported);
    allocation->map();
    enable_peer_access(current_device(), fields.device);
    *address = remember(allocation);
  });
}

cudaError_t cudaIpcCloseMemHandle(void* address) {
  return api(__func__, [&] { forget(address, {Origin::kImported}); });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
