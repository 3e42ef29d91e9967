#pragma once

#include "core/runtime/backend.h"

namespace weft::core {

/// Collective, on a host back end: every rank's `own`, in rank order.
template <typename Plain>
std::vector<Plain> gather_plain(Backend& host, const CallInfo& call, const Plain& own) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  std::vector<Plain> all(call.ranks);
  host.all_gather(call, {&own, sizeof(own), DType::kUInt8},
                  {all.data(), all.size() * sizeof(own), DType::kUInt8});
  return all;
}

}  // namespace weft::core
