#include "storage/sqlite/rank_blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "storage/model/columns.h"
#include "storage/sqlite/blocks.h"

namespace weft::store {
namespace {

// A wrong count must not claim all memory before the blocks disprove it.
constexpr std::size_t kMaxReservedEvents = std::size_t{1} << 25;

bool events_are_sound(const model::Events& events, RankShape shape) {
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events.label[i] >= shape.label_count || events.track[i] >= shape.track_count ||
        events.duration_ns[i] < 0 ||
        events.start_ns[i] > std::numeric_limits<std::int64_t>::max() - events.duration_ns[i]) {
      return false;
    }
  }
  return true;
}

/// Making one for each rank would take longer than a small rank's blocks do.
BlockCodec& own_codec() {
  thread_local BlockCodec codec;
  return codec;
}

}  // namespace

void write_blocks(Database& database, RankKey key, const model::Events& events) {
  Statement block(database, "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)");
  for_each_column(events, [&](std::string_view field, const auto& column, Coding coding) {
    for (std::size_t first = 0; first < column.size(); first += kBlockEvents) {
      const std::size_t count = std::min(kBlockEvents, column.size() - first);
      const Blob data{own_codec().encode(std::span(column).subspan(first, count), coding)};
      block.with(key.run_id, key.index, field, first, count, data).next();
    }
  });
  std::size_t first = 0;
  for (const model::ArgsColumn::Block& args : events.args.blocks()) {
    const std::size_t count = args.count;
    if (count == 0) continue;
    block.with(key.run_id, key.index, kArgsField, first, count, Blob{args.compressed}).next();
    first += count;
  }
}

model::Events read_blocks(Database& database, RankKey key, RankShape shape) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) database.throw_damaged(fmt::format("run {}: {}", key.run_id, problem));
  };
  Statement blocks(database,
                   "SELECT first_event, event_count, data FROM blocks "
                   "WHERE run_id = ? AND rank_index = ? AND field = ? ORDER BY first_event");
  const auto read_field = [&](std::string_view field, const auto& take) {
    std::size_t events_read = 0;
    for (blocks.with(key.run_id, key.index, field); blocks.next();) {
      const auto count = static_cast<std::uint32_t>(blocks.integer(1));
      require(static_cast<std::size_t>(blocks.integer(0)) == events_read &&
                  count <= shape.event_count - events_read,
              "a block is out of place");
      take(blocks.bytes(2), count);
      events_read += count;
    }
    require(events_read == shape.event_count, "a block is missing");
  };
  model::Events events;
  for_each_column(events, [&](std::string_view field, auto& column, Coding coding) {
    model::reserve_column(column, std::min(shape.event_count, kMaxReservedEvents));
    read_field(field, [&](std::string_view frame, std::uint32_t count) {
      require(own_codec().decode(frame, count, coding, column), "a block fails its checksum");
    });
  });
  // Args stay compressed; each block is checked when it is first opened.
  read_field(kArgsField, [&](std::string_view frame, std::uint32_t count) {
    events.args.append_block({count, std::string(frame)});
  });
  require(events_are_sound(events, shape), "an event is out of range");
  return events;
}

}  // namespace weft::store
