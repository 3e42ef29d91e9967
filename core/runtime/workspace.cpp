#include "core/runtime/workspace.h"

#include <bit>

namespace weft::core {

std::byte* Workspace::scratch(Scratch use, std::size_t bytes) {
  Block& block = blocks_.at(static_cast<std::size_t>(use));
  if (bytes > block.bytes) {
    block = {};
    block = {engine().allocate(bytes), bytes};
  }
  return block.memory.get();
}

const SymmetricRegion& Workspace::shared(const CallInfo& call, std::size_t bytes) {
  if (!shared_ || bytes > shared_->bytes) {
    if (call.device != Device::kHost) {
      // A captured graph may still point to it. Powers of two bound what is left behind.
      if (shared_) outgrown_.push_back(shared_);
      bytes = std::bit_ceil(bytes);
    }
    shared_.reset();
    shared_ = backend_->peer_memory()->allocate(call, bytes);
  }
  return *shared_;
}

void Workspace::note_symmetric(const CallInfo& allocation,
                               const std::shared_ptr<SymmetricRegion>& region) {
  std::erase_if(symmetric_, [](const auto& entry) { return entry.second.region.expired(); });
  symmetric_[region->bases[allocation.rank]] = {region, allocation.sequence};
}

SymmetricInput Workspace::find_symmetric(ConstBuffer buffer) const {
  const auto found = symmetric_.find(buffer.data);
  if (found == symmetric_.end()) return {};
  auto region = found->second.region.lock();
  if (!region || region->bytes != buffer.bytes()) return {};
  return {std::move(region), found->second.number};
}

}  // namespace weft::core
