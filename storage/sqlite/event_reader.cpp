#include "storage/sqlite/event_reader.h"

#include <fmt/format.h>

#include <limits>

namespace weft::store {
namespace {

struct FieldSpelling {
  std::string_view name;
  Coding coding;
};

/// In the order of EventReader::Field.
std::vector<FieldSpelling> field_spellings() {
  std::vector<FieldSpelling> fields;
  const model::Events none;
  for_each_column(none, [&](std::string_view name, const auto& /*column*/, Coding coding) {
    fields.push_back({name, coding});
  });
  return fields;
}

}  // namespace

EventReader::EventReader(Database& database)
    : database_(&database),
      block_(database,
             "SELECT first_event, event_count, data FROM blocks WHERE run_id = ? AND "
             "rank_index = ? AND field = ? AND first_event <= ? ORDER BY first_event DESC") {}

std::vector<StoredRank> EventReader::find_ranks(std::optional<std::int64_t> run_id,
                                                std::optional<std::int64_t> index,
                                                std::optional<std::int64_t> number) {
  std::string sql = "SELECT run_id, rank_index, rank, event_count FROM ranks WHERE 1";
  if (run_id) sql += fmt::format(" AND run_id = {}", *run_id);
  if (index) sql += fmt::format(" AND rank_index = {}", *index);
  if (number) sql += fmt::format(" AND rank = {}", *number);
  sql += " ORDER BY run_id, rank_index";
  std::vector<StoredRank> ranks;
  for (Statement rows(*database_, sql.c_str()); rows.next();) {
    ranks.push_back({rows.integer(0), rows.integer(1), std::nullopt, rows.integer(3)});
    if (!rows.is_null(2)) ranks.back().number = rows.integer(2);
  }
  return ranks;
}

void EventReader::select(const StoredRank& rank) {
  if (rank.run_id != rank_.run_id) labels_.clear();
  if (rank.run_id != rank_.run_id || rank.index != rank_.index) {
    tracks_.clear();
    for (NumberBlock& block : numbers_) block.events = {};
    args_events_ = {};
    rank_ = rank;
    // A wrong count must not invent rows, even for a query that reads none of their fields.
    if (rank.event_count > 0) number(Field::kLabel, rank.event_count - 1);
  }
}

std::int64_t EventReader::number(Field field, std::int64_t event) {
  NumberBlock& block = numbers_.at(static_cast<std::size_t>(field));
  if (!block.events.holds(event)) {
    const FieldSpelling spelling = field_spellings().at(static_cast<std::size_t>(field));
    block = {};
    std::string frame;
    const Stretch events = fetch(spelling.name, event, frame);
    require(codec_.decode(frame, events.count, spelling.coding, block.numbers),
            "a block fails its checksum");
    block.events = events;
  }
  return block.numbers[event - block.events.first];
}

const model::Label& EventReader::label(std::int64_t event) {
  if (labels_.empty()) {
    Statement rows(*database_,
                   "SELECT name, category, phase, label_id FROM labels WHERE run_id = ? "
                   "ORDER BY label_id");
    for (rows.with(rank_.run_id); rows.next() && rows.integer(3) == std::ssize(labels_);) {
      labels_.push_back({rows.text(0), rows.text(1), static_cast<model::Phase>(rows.integer(2))});
    }
  }
  const auto id = static_cast<std::size_t>(number(Field::kLabel, event));
  require(id < labels_.size(), "a label is missing");
  return labels_[id];
}

const model::Track& EventReader::track(std::int64_t event) {
  if (tracks_.empty()) {
    Statement rows(*database_,
                   "SELECT process_id, thread_id, track_id FROM tracks "
                   "WHERE run_id = ? AND rank_index = ? ORDER BY track_id");
    rows.with(rank_.run_id, rank_.index);
    while (rows.next() && rows.integer(2) == std::ssize(tracks_)) {
      tracks_.push_back({rows.text(0), rows.text(1)});
    }
  }
  const auto id = static_cast<std::size_t>(number(Field::kTrack, event));
  require(id < tracks_.size(), "a track is missing");
  return tracks_[id];
}

std::string_view EventReader::args(std::int64_t event) {
  if (!args_events_.holds(event)) {
    model::ArgsColumn::Block block;
    const Stretch events = fetch(kArgsField, event, block.compressed);
    block.count = static_cast<std::uint32_t>(events.count);
    args_ = {};
    args_.append_block(std::move(block));
    args_reader_ = model::ArgsReader(args_);
    args_events_ = events;
  }
  return args_reader_.at(event - args_events_.first);
}

EventReader::Stretch EventReader::fetch(std::string_view field, std::int64_t event,
                                        std::string& frame) {
  Stretch events;
  if (block_.with(rank_.run_id, rank_.index, field, event).next()) {
    events = {block_.integer(0), block_.integer(1)};
    frame = block_.bytes(2);
  }
  block_.reset();  // Lets go of the read lock.
  require(events.first >= 0 && events.holds(event) &&
              events.count <= std::numeric_limits<std::uint32_t>::max(),
          "a block is missing");
  return events;
}

void EventReader::require(bool holds, std::string_view problem) const {
  if (!holds) database_->throw_damaged(fmt::format("run {}: {}", rank_.run_id, problem));
}

}  // namespace weft::store
