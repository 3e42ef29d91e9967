#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

namespace weft::model {

/// What sort of event a label marks. The numbers are part of the store's format.
enum class Phase : std::uint8_t {
  kSlice = 0,
  kUnfinishedSlice = 1,  ///< Still open when the capture ended; it lasts until then.
  kInstant = 2,
  kFlowStart = 3,
  kFlowStep = 4,
  kFlowEnd = 5,
  kCounter = 6,  ///< Its values are in the args.
};

constexpr bool is_slice(Phase phase) {
  return phase == Phase::kSlice || phase == Phase::kUnfinishedSlice;
}

/// An event's name and category as its source spelled them, in valid UTF-8.
struct Label {
  std::string name;
  std::string category;
  Phase phase = Phase::kSlice;
};

/// Early releases of Kineto wrote it with a capital.
constexpr bool is_kernel_category(std::string_view category) {
  return category == "kernel" || category == "Kernel";
}

using LabelId = std::uint32_t;

/// The distinct labels of a run. Rules about names run once per label, not once per event.
class LabelTable {
 public:
  LabelTable() = default;
  LabelTable(const LabelTable&) = delete;
  LabelTable& operator=(const LabelTable&) = delete;
  LabelTable(LabelTable&&) noexcept = default;
  LabelTable& operator=(LabelTable&&) = default;
  ~LabelTable() = default;

  /// Ids count from 0 in order of first use.
  LabelId intern(std::string_view name, std::string_view category, Phase phase = Phase::kSlice);

  const Label& operator[](LabelId id) const { return labels_[id]; }
  std::size_t size() const { return labels_.size(); }
  auto begin() const { return labels_.begin(); }
  auto end() const { return labels_.end(); }

 private:
  struct Key {
    std::string_view name;
    std::string_view category;
    Phase phase;
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };

  std::deque<Label> labels_;  // A deque, so that the keys' views stay valid.
  std::unordered_map<Key, LabelId, KeyHash> ids_;
};

}  // namespace weft::model
