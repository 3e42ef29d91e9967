#include "storage/model/labels.h"

namespace weft::model {

std::size_t LabelTable::KeyHash::operator()(const Key& key) const {
  const std::hash<std::string_view> hash;
  return hash(key.name) * 31 + hash(key.category) + static_cast<std::size_t>(key.phase);
}

LabelId LabelTable::intern(std::string_view name, std::string_view category, Phase phase) {
  if (const auto known = ids_.find({name, category, phase}); known != ids_.end()) {
    return known->second;
  }
  const auto id = static_cast<LabelId>(labels_.size());
  labels_.push_back({std::string(name), std::string(category), phase});
  ids_.emplace(Key{labels_.back().name, labels_.back().category, phase}, id);
  return id;
}

}  // namespace weft::model
