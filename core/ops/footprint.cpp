#include "core/ops/footprint.h"

#include <algorithm>

#include "core/runtime/arguments.h"

namespace weft::core {
namespace {

bool starts_earlier(ConstBuffer first, ConstBuffer second) {
  return std::less<>()(first.data, second.data);
}

std::size_t padded_bytes(ConstBuffer buffer) {
  return (buffer.bytes() + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment;
}

}  // namespace

Footprint::Footprint(Op op, std::span<const Buffer> outs) {
  by_address_.reserve(outs.size());
  for (const Buffer& out : outs) {
    if (out.count > 0) by_address_.push_back(out);
  }
  const auto earlier = [](Buffer first, Buffer second) { return starts_earlier(first, second); };
  if (!std::is_sorted(by_address_.begin(), by_address_.end(), earlier)) {
    std::sort(by_address_.begin(), by_address_.end(), earlier);
  }
  for (std::size_t index = 1; index < by_address_.size(); ++index) {
    if (overlap(by_address_[index - 1], by_address_[index])) {
      refuse(op, "two of the outputs overlap. Give each its own memory.");
    }
  }
}

bool Footprint::overlaps(ConstBuffer buffer) const {
  const auto next =
      std::upper_bound(by_address_.begin(), by_address_.end(), buffer, starts_earlier);
  return (next != by_address_.end() && overlap(*next, buffer)) ||
         (next != by_address_.begin() && overlap(*(next - 1), buffer));
}

bool Footprint::overlaps_any(std::span<const ConstBuffer> buffers) const {
  return std::any_of(buffers.begin(), buffers.end(),
                     [this](ConstBuffer buffer) { return overlaps(buffer); });
}

std::vector<ConstBuffer> set_aside(Workspace& workspace, const CallInfo& call,
                                   std::span<const ConstBuffer> buffers) {
  std::size_t bytes = 0;
  for (const ConstBuffer& buffer : buffers) bytes += padded_bytes(buffer);
  std::byte* next = workspace.scratch(Scratch::kOutgoing, bytes);
  std::vector<ConstBuffer> copies(buffers.begin(), buffers.end());
  std::vector<Move> moves;
  for (ConstBuffer& copy : copies) {
    moves.push_back({next, copy.data, copy.bytes()});
    copy.data = next;
    next += padded_bytes(copy);
  }
  workspace.engine().copy_all(call, moves);
  return copies;
}

}  // namespace weft::core
