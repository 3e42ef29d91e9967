#include <algorithm>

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

}  // namespace

std::shared_ptr<Group> Group::split(int color, int key) {
  std::shared_ptr<Group> group;
  submit({.op = Op::kSplit}, nullptr, [&](Workspace& workspace, const CallInfo& call) {
    const Range range(call, nvtx::Category::kCall);
    const std::vector<int> members = find_members(workspace.backend(), call, color, key);
    std::unique_ptr<Backend> host = workspace.backend().split(call, members);
    auto for_gpus = gpu_ ? workspace.backend().split(call, members) : nullptr;
    if (members.empty()) return;
    const auto place = std::find(members.begin(), members.end(), call.rank) - members.begin();
    const std::uint64_t id = hash_combine(hash_combine(identity_.id, call.sequence), color);
    const GroupIdentity identity{static_cast<int>(place), static_cast<int>(members.size()),
                                 id >> 11U};
    auto gpu =
        gpu_ ? connect_gpus(connect_call(identity), gpu_->choice(), std::move(for_gpus)) : nullptr;
    group = std::make_shared<Group>(identity, timeout_, std::move(host), std::move(gpu), reason_);
  });
  return group;
}

}  // namespace weft::core
