#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "core/bootstrap/descriptor.h"
#include "core/runtime/call_info.h"

namespace weft::core::shm {

inline constexpr std::size_t kPageBytes = std::size_t{64} << 10U;  // The largest on common Linux.

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

/// All the shared memory of one world and its sub-groups: a file with no name, which the kernel
/// frees with the last process, however that ends. Ranks in one process share the object and its
/// mappings, so that ThreadSanitizer sees them touch the same addresses.
class Arena {
 public:
  static std::shared_ptr<Arena> create(const CallInfo& call);
  static std::shared_ptr<Arena> adopt(const CallInfo& call, Descriptor file);
  explicit Arena(Descriptor file);

  int file() const { return file_; }

  /// The offset of a stretch that no process has used. The first is kPageBytes.
  std::uint64_t reserve(const CallInfo& call, std::size_t bytes);
  /// Backs a stretch with memory now, so that a shortage is an Error(kSystem) and not a signal.
  void commit(const CallInfo& call, std::uint64_t offset, std::size_t bytes) const;
  void release(std::uint64_t offset, std::size_t bytes) const noexcept;
  std::shared_ptr<std::byte> map(const CallInfo& call, std::uint64_t offset, std::size_t bytes);

  /// Takes a file lock for the rank. The kernel drops it when this process dies.
  void announce(const CallInfo& call, int world_rank);
  bool is_alive(int world_rank);

 private:
  int file_;
  std::mutex mutex_;
  // Closing any descriptor of the file would drop this process's locks, so all stay open.
  std::vector<Descriptor> descriptors_;
  std::map<std::uint64_t, std::weak_ptr<std::byte>> mappings_;
  std::set<int> own_ranks_;
};

}  // namespace weft::core::shm
