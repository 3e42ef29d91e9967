#include "weft/communicator.h"

#include <fmt/format.h>

#include "core/backends/connect.h"
#include "core/runtime/group.h"

namespace weft {

Communicator::Communicator(const Options& options) : group_(core::connect(options)) {}

int Communicator::rank() const { return group_->rank(); }

int Communicator::size() const { return group_->ranks(); }

std::uint64_t Communicator::id() const { return group_->id(); }

std::string_view Communicator::backend(Device device) const {
  return group_->workspace(device).backend().name();
}

const std::string& Communicator::backend_reason() const { return group_->reason(); }

int Communicator::gpu() const {
  return group_->has_gpu() ? group_->gpu().choice().placement.device : -1;
}

bool Communicator::shares_gpu() const {
  return group_->has_gpu() && group_->gpu().choice().placement.shares_gpu;
}

std::optional<Communicator> Communicator::split(int color, int key) {
  std::shared_ptr<core::Group> group = group_->split(color, key);
  if (!group) return std::nullopt;
  return Communicator(std::in_place, std::move(group));
}

Communicator Communicator::subgroup(std::span<const int> members) {
  return {std::in_place, group_->subgroup({members.begin(), members.end()})};
}

void Communicator::abort(const std::string& reason) {
  group_->abort({ErrorCode::kAborted, fmt::format("rank {} aborted: {}", rank(), reason)});
}

void interrupt() noexcept { core::interrupted.store(true, std::memory_order_relaxed); }

}  // namespace weft
