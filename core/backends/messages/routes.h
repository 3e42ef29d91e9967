#pragma once

#include <vector>

#include "core/backends/messages/wire.h"
#include "core/runtime/call_info.h"

namespace weft::core::messages {

/// Messages keep their order within a topic.
enum class Topic : std::uint8_t { kCollectives, kPointToPoint, kNotices };
inline constexpr int kTopics = 3;

/// Where a member receives. Groups share a wire and differ in tags, since MPI_Comm_split would
/// block with no deadline.
struct Address {
  int wire_rank = 0;
  int first_tag = 0;

  int tag(Topic topic) const { return first_tag + static_cast<int>(topic); }
};

struct Routes {
  std::shared_ptr<Wire> wire;
  std::vector<Address> members;
  int rank = 0;
  std::chrono::milliseconds timeout{};

  int ranks() const { return static_cast<int>(members.size()); }
  const Address& own() const { return members[rank]; }
};

/// A call as it travels.
struct CallHeader {
  std::uint64_t kind = 0;
  std::int64_t bytes = 0;
  std::uint64_t detail = 0;
  std::uint64_t sequence = 0;

  static CallHeader of(const CallInfo& call) {
    return {pack_kind(call), call.bytes, call.detail, call.sequence};
  }

  CallInfo call() const {
    CallInfo call = unpack_kind(kind);
    call.bytes = bytes;
    call.detail = detail;
    call.sequence = sequence;
    return call;
  }
};

}  // namespace weft::core::messages
