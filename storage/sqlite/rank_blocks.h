#pragma once

#include "storage/model/run.h"
#include "storage/sqlite/database.h"

/// A rank's events as rows of the table `blocks`.
namespace weft::store {

struct RankKey {
  std::int64_t run_id = 0;
  std::size_t index = 0;
};

/// What sound events must agree with.
struct RankShape {
  std::size_t event_count = 0;
  std::size_t label_count = 0;
  std::size_t track_count = 0;
};

/// Their args must be sealed.
void write_blocks(Database& database, RankKey key, const model::Events& events);

/// Throws Error(kBadInput) if they are damaged.
model::Events read_blocks(Database& database, RankKey key, RankShape shape);

}  // namespace weft::store
