#pragma once

#include <array>
#include <memory>

#include "core/backend.h"

namespace weft::core {

/// A call may hold one scratch buffer for each of these at a time.
enum class Scratch : std::uint8_t { kInput, kOutgoing, kIncoming, kOutput };

/// A back end and the memory that its calls use in turn. That memory only grows.
class Workspace {
 public:
  explicit Workspace(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {}

  Backend& backend() const { return *backend_; }
  Engine& engine() const { return backend_->engine(); }

  std::byte* scratch(Scratch use, std::size_t bytes);
  /// Collective: all ranks ask for the same size.
  const SymmetricRegion& shared(const Call& call, std::size_t bytes);

 private:
  struct Block {
    std::shared_ptr<std::byte> memory;
    std::size_t bytes = 0;
  };

  std::unique_ptr<Backend> backend_;
  std::array<Block, 4> blocks_;
  std::shared_ptr<SymmetricRegion> shared_;
  std::vector<std::shared_ptr<SymmetricRegion>> outgrown_;
};

}  // namespace weft::core
