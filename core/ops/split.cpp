#include <fmt/format.h>

#include <algorithm>

#include "core/runtime/arguments.h"
#include "core/runtime/gather_plain.h"
#include "core/runtime/group.h"
#include "core/runtime/range.h"

namespace weft::core {
namespace {

// The ranks of this rank's color, by key.
std::vector<int> find_members(Backend& backend, const CallInfo& call, int color, int key) {
  const std::array<std::int32_t, 2> own = {color, key};
  std::vector<std::int32_t> wishes(2 * static_cast<std::size_t>(call.ranks));
  backend.all_gather(call, own, wishes);
  const auto wish = [&wishes](std::size_t rank, std::size_t field) {
    return wishes[2 * rank + field];
  };
  std::vector<int> members;
  for (int rank = 0; rank < call.ranks && color >= 0; ++rank) {
    if (wish(rank, 0) == color) members.push_back(rank);
  }
  std::stable_sort(members.begin(), members.end(),
                   [&wish](int first, int second) { return wish(first, 1) < wish(second, 1); });
  return members;
}

void check_members(const std::vector<int>& members, int rank, int ranks) {
  std::vector<bool> is_member(ranks);
  for (const int member : members) {
    require_rank(Op::kSubgroup, "members", member, ranks);
    if (is_member[member]) refuse(Op::kSubgroup, fmt::format("rank {} is listed twice.", member));
    is_member[member] = true;
  }
  if (is_member[rank]) return;
  refuse(Op::kSubgroup,
         fmt::format("rank {} is not among `members`. Only the members call this.", rank));
}

// Returns a number that no other subgroup of this group has.
std::uint64_t agree_on_members(Backend& backend, const CallInfo& call,
                               const std::vector<int>& members) {
  struct Wish {
    std::uint64_t members = 0;
    std::uint64_t sequence = 0;
  } own{.sequence = call.sequence};
  for (const int member : members) own.members = hash_combine(own.members, member + 1);
  const std::vector<Wish> wishes = gather_plain_among(backend, call, members, own);
  for (std::size_t place = 0; place < members.size(); ++place) {
    if (wishes[place].members == own.members) continue;
    throw call_error(call, ErrorCode::kMismatch,
                     fmt::format("rank {} lists other members than this rank. All members must "
                                 "list the same ranks in the same order.",
                                 members[place]));
  }
  return hash_combine(own.members, wishes[0].sequence);
}

}  // namespace

std::shared_ptr<Group> Group::form(const CallInfo& call, const std::vector<int>& members,
                                   std::uint64_t id) {
  std::unique_ptr<Backend> host = host_.backend().split(call, members);
  auto for_gpus = gpu_ ? host_.backend().split(call, members) : nullptr;
  if (members.empty()) return nullptr;
  const auto place = std::find(members.begin(), members.end(), call.rank) - members.begin();
  const GroupIdentity identity{static_cast<int>(place), static_cast<int>(members.size()),
                               id >> 11U};
  auto gpu =
      gpu_ ? connect_gpus(connect_call(identity), gpu_->choice(), std::move(for_gpus)) : nullptr;
  GroupPlace in_job{.name = place_.name + "/" + name_of(call.op), .dump = place_.dump};
  for (const int member : members) in_job.global_ranks.push_back(place_.global_ranks[member]);
  return std::make_shared<Group>(identity, std::move(in_job), timeout_, std::move(host),
                                 std::move(gpu), reason_);
}

std::shared_ptr<Group> Group::split(int color, int key) {
  std::shared_ptr<Group> group;
  submit({.op = Op::kSplit}, nullptr, [&](Workspace& workspace, const CallInfo& call) {
    const Range range(call, nvtx::Category::kCall);
    group = form(call, find_members(workspace.backend(), call, color, key),
                 hash_combine(hash_combine(identity_.id, call.sequence), color));
  });
  return group;
}

std::shared_ptr<Group> Group::subgroup(const std::vector<int>& members) {
  check_members(members, rank(), ranks());
  std::vector<CallInfo> messages;
  for (const int member : members) {
    if (member == rank()) continue;
    messages.push_back({.op = Op::kSend, .peer = member});
    messages.push_back({.op = Op::kRecv, .peer = member});
  }
  std::shared_ptr<Group> group;
  submit(
      {.op = Op::kSubgroup}, nullptr,
      [&](Workspace& workspace, const CallInfo& call) {
        const Range range(call, nvtx::Category::kCall);
        for (const CallInfo& message : messages) {
          CallInfo part = call;
          part.peer = message.peer;
          if (maybe_annotating()) mark(part, name_of(message.op));
        }
        const std::uint64_t number = agree_on_members(workspace.backend(), call, members);
        group = form(call, members, hash_combine(identity_.id, number));
      },
      messages);
  return group;
}

}  // namespace weft::core
