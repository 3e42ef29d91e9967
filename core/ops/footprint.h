#pragma once

#include <span>
#include <vector>

#include "core/runtime/workspace.h"

namespace weft::core {

/// The memory that a list of outputs covers.
class Footprint {
 public:
  /// Throws Error(kInvalidArgument) if two of them overlap.
  Footprint(Op op, std::span<const Buffer> outs);

  bool overlaps(ConstBuffer buffer) const;
  bool overlaps_any(std::span<const ConstBuffer> buffers) const;

 private:
  std::vector<Buffer> by_address_;
};

/// Copies the buffers to scratch, so that a call may overwrite the originals.
std::vector<ConstBuffer> set_aside(Workspace& workspace, const CallInfo& call,
                                   std::span<const ConstBuffer> buffers);

}  // namespace weft::core
