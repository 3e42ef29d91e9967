#pragma once

#include "core/backend.h"

namespace weft::core::p2p {

/// Allocates GPU memory on every rank of a group, and maps it on all the others.
///
/// Memory may be freed only after every rank has unmapped it, yet a destructor must not wait for
/// other ranks. So a released region is put aside, and a later sweep unmaps it, and frees it once
/// the others have done the same.
class IpcMemory {
 public:
  /// `host` has shared memory. `parent` is that of the group this one was split from, or null.
  IpcMemory(std::unique_ptr<Backend> host, int device, const IpcMemory* parent);
  IpcMemory(const IpcMemory&) = delete;
  IpcMemory& operator=(const IpcMemory&) = delete;
  ~IpcMemory();

  Backend& host() const { return *host_; }

  /// Collective and blocking. The first `zeroed_bytes` are zeroed.
  std::shared_ptr<SymmetricRegion> allocate(const Call& call, std::size_t bytes,
                                            std::size_t zeroed_bytes);

 private:
  std::unique_ptr<Backend> host_;
  int device_;
  bool is_whole_job_;
  // A sweep waits for the whole GPU. Where ranks are threads that share one, it would wait for
  // their kernels, which may be waiting for this rank.
  bool shares_context_;
};

}  // namespace weft::core::p2p
