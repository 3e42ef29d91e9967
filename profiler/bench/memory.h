#pragma once

#include <memory>

#include "weft/buffer.h"
#include "weft/communicator.h"

namespace weft::bench {

/// Zeroed elements that a workload owns, aligned to a page.
class Memory {
 public:
  /// Collective if `symmetric`.
  Memory(Communicator& comm, std::size_t count, DType dtype, bool symmetric = false);

  Buffer first(std::size_t count) const { return buffer_.slice(0, count); }

 private:
  std::shared_ptr<void> owner_;
  Buffer buffer_;
};

}  // namespace weft::bench
