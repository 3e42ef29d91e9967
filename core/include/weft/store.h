#pragma once

#include <optional>
#include <string>

namespace weft {

/// A key-value store that all ranks can reach, such as PyTorch's Store: see Options::store. weft
/// calls it only within Communicator's constructor, on that thread, and lets its exceptions pass.
/// Keys start with "weft/", and keys and values are ASCII text.
class Store {
 public:
  virtual ~Store() = default;

  /// Replaces any earlier value.
  virtual void set(const std::string& key, const std::string& value) = 0;
  /// Empty if the key has not been set. It must not wait for that.
  virtual std::optional<std::string> get(const std::string& key) = 0;
};

}  // namespace weft
