#pragma once

#include <memory>

#include "weft/buffer.h"
#include "weft/communicator.h"
#include "weft/stream.h"

/// Memory that every rank can address, and signals to order its use. On `shm`, all_reduce,
/// all_gather and reduce_scatter of 4 KiB or more read it in place instead of staging it, so all
/// ranks must pass such memory, or none. On `cuda` they stage it like any other. On both, a
/// fused gather whose shard is a whole SymmetricBuffer reads it in place, under the same rule.
namespace weft {

namespace core {
struct SymmetricRegion;
}

class SymmetricBuffer {
 public:
  /// Collective and blocking: `count` zeros on each rank. Throws Error(kUnavailable) on a back end
  /// without shared memory. Destroying the last copy frees this rank's part, and is local.
  SymmetricBuffer(Communicator& comm, std::size_t count, DType dtype,
                  Device device = Device::kHost);

  Buffer local() const { return local_; }
  Buffer peer(int rank) const;

 private:
  std::shared_ptr<core::SymmetricRegion> region_;
  Buffer local_;
};

inline constexpr int kSignalChannels = 4;

/// Signals count up: each one releases one wait_signal() for this rank on `peer`, and what was
/// written before it is then visible there. The stream's device chooses the back end.
void signal(Communicator& comm, int peer, int channel = 0, Stream* stream = nullptr);
void wait_signal(Communicator& comm, int peer, int channel = 0, Stream* stream = nullptr);

}  // namespace weft
