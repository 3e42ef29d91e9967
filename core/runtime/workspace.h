#pragma once

#include <array>
#include <map>
#include <memory>

#include "core/runtime/backend.h"

namespace weft::core {

/// A call may hold one scratch buffer for each of these at a time.
enum class Scratch : std::uint8_t { kInput, kOutgoing, kIncoming, kOutput, kScales };

/// A SymmetricBuffer of the caller's.
struct SymmetricInput {
  std::shared_ptr<const SymmetricRegion> region;
  std::uint64_t number = 0;  ///< The same on all ranks.
};

/// A back end and the memory that its calls use in turn. That memory only grows.
class Workspace {
 public:
  explicit Workspace(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {}

  Backend& backend() const { return *backend_; }
  Engine& engine() const { return backend_->engine(); }

  std::byte* scratch(Scratch use, std::size_t bytes);
  /// Collective: all ranks ask for the same size.
  const SymmetricRegion& shared(const CallInfo& call, std::size_t bytes);

  /// These two are for the thread that issues calls.
  void note_symmetric(const CallInfo& allocation, const std::shared_ptr<SymmetricRegion>& region);
  /// Empty unless `buffer` is all of this rank's part.
  SymmetricInput find_symmetric(ConstBuffer buffer) const;

 private:
  struct NotedRegion {
    std::weak_ptr<const SymmetricRegion> region;
    std::uint64_t number = 0;
  };

  struct Block {
    std::shared_ptr<std::byte> memory;
    std::size_t bytes = 0;
  };

  std::unique_ptr<Backend> backend_;
  std::array<Block, 5> blocks_;
  std::shared_ptr<SymmetricRegion> shared_;
  std::vector<std::shared_ptr<SymmetricRegion>> outgrown_;
  std::map<const void*, NotedRegion> symmetric_;  // By this rank's address.
};

}  // namespace weft::core
