#pragma once

#include "core/runtime/backend.h"

namespace weft::core::p2p {

/// Allocates GPU memory on every rank of a group, and maps it on all the others.
///
/// Memory may be freed only after every rank has unmapped it, yet a destructor must not wait for
/// other ranks. So a released region is put aside, and a later sweep unmaps it, and frees it once
/// the others have done the same.
class IpcMemory {
 public:
  /// `host` has shared memory.
  IpcMemory(Backend& host, int device) : host_(host), device_(device) {}
  IpcMemory(const IpcMemory&) = delete;
  IpcMemory& operator=(const IpcMemory&) = delete;
  ~IpcMemory();

  /// Collective and blocking. The first `zeroed_bytes` are zeroed.
  std::shared_ptr<SymmetricRegion> allocate(const CallInfo& call, std::size_t bytes,
                                            std::size_t zeroed_bytes);

 private:
  Backend& host_;
  int device_;
  // A sweep waits for the whole GPU. Where ranks are threads that share one, it would wait for
  // their kernels, which may be waiting for this rank. They sweep only together, in allocate().
  bool shares_context_ = false;
};

}  // namespace weft::core::p2p
