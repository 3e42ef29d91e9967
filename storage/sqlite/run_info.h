#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/model/run.h"

namespace weft::store {

/// What is known of a stored run without loading its events.
struct RunInfo {
  std::int64_t id = 0;
  std::string name;
  std::string kind;
  std::string created_utc;  ///< When it was saved: "2025-03-01 14:05:09".
  std::int64_t rank_count = 0;
  std::int64_t event_count = 0;
  model::Attributes attributes;
  std::vector<model::Warning> warnings;
  std::string note;     ///< The user's own.
  std::string same_as;  ///< The name of the first earlier run with the same events, if any.
};

}  // namespace weft::store
