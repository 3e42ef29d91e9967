#include "core/backends/cuda/ipc_memory.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <random>

#include "core/backends/cuda/runtime.h"
#include "core/runtime/gather_plain.h"

namespace weft::core::p2p {
namespace {

// Smaller allocations share a block, all of which a handle would expose.
constexpr std::size_t kIpcBlockBytes = std::size_t{2} << 20U;

struct ExportedMemory {
  cudaIpcMemHandle_t handle;
  std::byte* address;
  std::uint64_t process;
  int device;
};

// Process ids alone repeat between containers.
std::uint64_t this_process() {
  static const std::uint64_t salt = std::random_device()();
  return hash_combine(salt << 32U, getpid());
}

struct Allocation {
  int device = 0;
  int rank = 0;
  std::byte* own = nullptr;
  std::vector<void*> mapped;
  // On the host. Each rank's part counts the ranks that have let go of its memory.
  std::shared_ptr<SymmetricRegion> tallies;
  bool has_let_go = false;

  std::atomic_ref<int> tally(int owner) const {
    return std::atomic_ref(*reinterpret_cast<int*>(tallies->bases[owner]));
  }
  int ranks() const { return static_cast<int>(tallies->bases.size()); }

  void let_go() {
    cudaDeviceSynchronize();
    for (void* const address : mapped) cudaIpcCloseMemHandle(address);
    for (int owner = 0; owner < ranks(); ++owner) ++tally(owner);
    has_let_go = true;
  }
};

class Released {
 public:
  // Never destroyed: regions may be released while the process exits.
  static Released& instance() {
    static auto* const released = new Released;
    return *released;
  }

  void add(Allocation allocation) {
    const std::lock_guard lock(mutex_);
    allocations_.push_back(std::move(allocation));
  }

  // If the GPU has failed, its memory goes with the process.
  void sweep(int device) {
    for (Allocation& allocation : take(device)) {
      if (!allocation.has_let_go) allocation.let_go();
      if (allocation.tally(allocation.rank) == allocation.ranks()) {
        cudaFree(allocation.own);
      } else {
        add(std::move(allocation));
      }
    }
  }

 private:
  std::vector<Allocation> take(int device) {
    const std::lock_guard lock(mutex_);
    const auto first = std::partition(allocations_.begin(), allocations_.end(),
                                      [device](const auto& one) { return one.device != device; });
    std::vector<Allocation> taken(first, allocations_.end());
    allocations_.erase(first, allocations_.end());
    return taken;
  }

  std::mutex mutex_;
  std::vector<Allocation> allocations_;
};

ExportedMemory make_offer(const CallInfo& call, Allocation& allocation, std::size_t bytes,
                          std::size_t zeroed_bytes) {
  void* own = nullptr;
  const std::size_t blocks = (std::max<std::size_t>(bytes, 1) - 1) / kIpcBlockBytes + 1;
  if (const cudaError_t status = cudaMalloc(&own, blocks * kIpcBlockBytes); status != cudaSuccess) {
    cudaGetLastError();
    throw call_error(call, ErrorCode::kSystem,
                     fmt::format("GPU {} could not allocate {} bytes: {}. Use smaller buffers.",
                                 allocation.device, bytes, cudaGetErrorString(status)));
  }
  allocation.own = static_cast<std::byte*>(own);
  const cuda::OwnedStream stream = cuda::make_stream();
  check(cudaMemsetAsync(own, 0, zeroed_bytes, stream.get()), "clear GPU memory");
  check(cudaStreamSynchronize(stream.get()), "clear GPU memory");
  ExportedMemory offer{{}, allocation.own, this_process(), allocation.device};
  check(cudaIpcGetMemHandle(&offer.handle, own), "share GPU memory");
  return offer;
}

std::byte* accept_offer(const CallInfo& call, Allocation& allocation, int peer,
                        const ExportedMemory& offer) {
  void* address = offer.address;
  cudaError_t status = cudaSuccess;
  if (offer.process != this_process()) {
    status = cudaIpcOpenMemHandle(&address, offer.handle, cudaIpcMemLazyEnablePeerAccess);
    if (status == cudaSuccess) allocation.mapped.push_back(address);
  } else if (offer.device != allocation.device) {
    status = cudaDeviceEnablePeerAccess(offer.device, 0);
  }
  if (status != cudaSuccess) cudaGetLastError();
  if (status != cudaSuccess && status != cudaErrorPeerAccessAlreadyEnabled) {
    throw call_error(call, ErrorCode::kUnavailable,
                     fmt::format("GPU {} cannot reach the memory of rank {}: {}. Use the back end "
                                 "nccl.",
                                 allocation.device, peer, cudaGetErrorString(status)));
  }
  return static_cast<std::byte*>(address);
}

bool any_share_a_context(const std::vector<ExportedMemory>& offers) {
  for (auto one = offers.begin(); one != offers.end(); ++one) {
    for (auto other = offers.begin(); other != one; ++other) {
      if (one->process == other->process && one->device == other->device) return true;
    }
  }
  return false;
}

}  // namespace

IpcMemory::~IpcMemory() {
  if (shares_context_) return;
  const ScopedDevice visit(device_);
  Released::instance().sweep(device_);
}

std::shared_ptr<SymmetricRegion> IpcMemory::allocate(const CallInfo& call, std::size_t bytes,
                                                     std::size_t zeroed_bytes) {
  const auto allocation = std::make_shared<Allocation>();
  allocation->device = device_;
  allocation->rank = call.rank;
  allocation->tallies = host_.peer_memory()->allocate(call, sizeof(int));
  Released::instance().sweep(device_);
  host_.barrier(call);
  Released::instance().sweep(device_);  // Now that the others have let go too.
  std::shared_ptr<SymmetricRegion> region(new SymmetricRegion{.bytes = bytes},
                                          [allocation](const SymmetricRegion* unused) {
                                            Released::instance().add(std::move(*allocation));
                                            delete unused;
                                          });

  const std::vector<ExportedMemory> offers =
      gather_plain(host_, call, make_offer(call, *allocation, bytes, zeroed_bytes));
  shares_context_ = any_share_a_context(offers);
  for (int peer = 0; peer < call.ranks; ++peer) {
    region->bases.push_back(accept_offer(call, *allocation, peer, offers[peer]));
  }
  host_.barrier(call);
  return region;
}

}  // namespace weft::core::p2p
