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

/// The same among `members` alone, as messages. The result is in their order.
template <typename Plain>
std::vector<Plain> gather_plain_among(Backend& host, const CallInfo& call,
                                      const std::vector<int>& members, const Plain& own) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  std::vector<Plain> all(members.size(), own);
  std::vector<Send> sends;
  std::vector<Recv> recvs;
  for (std::size_t place = 0; place < members.size(); ++place) {
    if (members[place] == call.rank) continue;
    sends.push_back({{&own, sizeof(own), DType::kUInt8}, members[place]});
    recvs.push_back({{&all[place], sizeof(own), DType::kUInt8}, members[place]});
  }
  host.exchange(call, sends, recvs);
  return all;
}

}  // namespace weft::core
