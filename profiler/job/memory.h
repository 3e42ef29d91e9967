#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "weft/buffer.h"
#include "weft/communicator.h"

namespace weft::job {

/// Bytes that a Memory has allocated.
struct Region {
  Buffer bytes;

  Buffer view(DType dtype, std::size_t count, std::size_t offset_bytes = 0) const {
    return {static_cast<std::byte*>(bytes.data) + offset_bytes, count, dtype, bytes.device};
  }
};

/// What this host, or its container, can give. Linux would grant more, and kill some process once
/// it is touched.
double spare_host_bytes();

/// Owns a rank's buffers. Their contents are touched only through it, so that nothing else
/// depends on where they live.
class Memory {
 public:
  Memory(Communicator& comm, bool symmetric) : comm_(comm), symmetric_(symmetric) {}

  /// Zeroed, and on the communicator's GPU if it has one. Collective if symmetric.
  Region allocate(std::size_t bytes);
  /// `fill` gets host memory, and must set all of it.
  void write(Buffer buffer, const std::function<void(Buffer)>& fill);
  /// Fills the buffer with a value that no check expects.
  void spoil(Buffer buffer);
  /// Returns what `count` makes of the contents, which it gets in host memory.
  std::int64_t inspect(ConstBuffer buffer,
                       const std::function<std::int64_t(ConstBuffer)>& count) const;

 private:
  Communicator& comm_;
  bool symmetric_;
  std::vector<std::shared_ptr<void>> owners_;
};

}  // namespace weft::job
