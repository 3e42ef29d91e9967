#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "storage/model/run.h"

namespace weft::timeline {

/// A fixed list of event ids. A lane's neighbours lie close together in the source, so most ids
/// take one or two bytes in place of four.
class PackedIds {
 public:
  explicit PackedIds(std::span<const model::EventId> ids);

  std::size_t size() const { return size_; }
  model::EventId operator[](std::size_t index) const {
    const Group& group = groups_[index / kGroupSize];
    const std::uint8_t* bytes = &bytes_[group.first_byte + index % kGroupSize * group.width];
    model::EventId offset = 0;
    for (std::uint32_t i = 0; i < group.width; ++i) offset |= model::EventId{bytes[i]} << (8 * i);
    return group.lowest + offset;
  }

  std::size_t memory_bytes() const {
    return groups_.capacity() * sizeof(Group) + bytes_.capacity();
  }

 private:
  static constexpr std::size_t kGroupSize = 64;

  /// Its ids are offsets from the lowest, of `width` bytes each.
  struct Group {
    std::size_t first_byte = 0;
    model::EventId lowest = 0;
    std::uint32_t width = 1;
  };

  std::size_t size_;
  std::vector<Group> groups_;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace weft::timeline
