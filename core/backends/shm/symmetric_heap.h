#pragma once

#include <optional>

#include "core/backends/shm/paced_link.h"
#include "core/backends/shm/steps.h"

namespace weft::core::shm {

/// A group's symmetric memory and signals. A *place* is an offset in the arena, which unlike an
/// address means the same in every process.
class SymmetricHeap final : public PeerMemory {
 public:
  SymmetricHeap(Team& team, std::uint64_t& steps, const PacedLink& link)
      : team_(team), steps_(steps), link_(link), received_(team.ranks()) {}

  std::shared_ptr<SymmetricRegion> allocate(const CallInfo& call, std::size_t bytes) override;
  void signal(const CallInfo& call, int peer, int channel) override;
  void wait(const CallInfo& call, int peer, int channel) override;
  void copy(const CallInfo& call, int sender, const Move& move) override;

  /// Empty unless all of `buffer` is symmetric memory.
  std::optional<std::uint64_t> place_of(ConstBuffer buffer) const;
  std::byte* address_of(const CallInfo& call, std::uint64_t place) const;

 private:
  struct KnownRegion {
    std::uint64_t place;
    std::byte* address;
    std::size_t bytes;  // Of all ranks' parts.
    std::weak_ptr<SymmetricRegion> region;
  };

  Team& team_;
  std::uint64_t& steps_;
  const PacedLink& link_;
  std::vector<KnownRegion> known_;
  std::vector<std::array<std::uint32_t, kChannels>> received_;  // By sender.
};

}  // namespace weft::core::shm
