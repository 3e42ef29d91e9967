#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "storage/model/columns.h"
#include "storage/sqlite/blocks.h"
#include "storage/sqlite/catalog.h"
#include "storage/sqlite/schema.h"
#include "storage/sqlite/store.h"

namespace weft::store {
namespace {

// A wrong count must not claim all memory before the blocks disprove it.
constexpr std::size_t kMaxReservedEvents = std::size_t{1} << 25;

bool events_are_sound(const model::Rank& rank, std::size_t label_count) {
  const model::Events& events = rank.events;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events.label[i] >= label_count || events.track[i] >= rank.tracks.size() ||
        events.duration_ns[i] < 0 ||
        events.start_ns[i] > std::numeric_limits<std::int64_t>::max() - events.duration_ns[i]) {
      return false;
    }
  }
  return true;
}

class RunLoader {
 public:
  RunLoader(Database& database, std::int64_t id)
      : database_(&database),
        id_(id),
        attributes_(database,
                    "SELECT key, value FROM rank_attributes WHERE run_id = ? AND rank_index = ?"),
        tracks_(database,
                "SELECT process_id, thread_id, process_name, thread_name, process_order, "
                "thread_order FROM tracks WHERE run_id = ? AND rank_index = ? ORDER BY track_id"),
        blocks_(database,
                "SELECT first_event, event_count, data FROM blocks "
                "WHERE run_id = ? AND rank_index = ? AND field = ? ORDER BY first_event") {}

  model::Run load(const model::Progress& progress) {
    Statement row(*database_, "SELECT checksum FROM runs WHERE id = ?");
    require(row.with(id_).next(), "its row is missing");
    const RunInfo info = read_run_info(*database_, id_);
    model::Run run{info.name, info.kind, info.attributes, info.warnings};
    read_labels(run.labels);

    Statement ranks(*database_,
                    "SELECT rank, event_count FROM ranks WHERE run_id = ? ORDER BY rank_index");
    const auto total_events = static_cast<double>(std::max<std::int64_t>(info.event_count, 1));
    double events_done = 0;
    for (ranks.with(id_); ranks.next();) {
      if (progress) progress("Loading", std::min(events_done / total_events, 1.0));
      model::Rank rank = read_rank(run.ranks.size(), static_cast<std::size_t>(ranks.integer(1)));
      if (!ranks.is_null(0)) rank.number = static_cast<int>(ranks.integer(0));
      require(events_are_sound(rank, run.labels.size()), "an event is out of range");
      events_done += static_cast<double>(rank.events.size());
      run.ranks.push_back(std::move(rank));
    }
    require(description_checksum(run) == row.integer(0), "its rows fail their checksum");
    return run;
  }

 private:
  void require(bool holds, std::string_view problem) const {
    if (!holds) database_->throw_damaged(fmt::format("run {}: {}", id_, problem));
  }

  void read_labels(model::LabelTable& labels) {
    Statement rows(*database_,
                   "SELECT name, category, phase, label_id FROM labels WHERE run_id = ? "
                   "ORDER BY label_id");
    for (rows.with(id_); rows.next();) {
      const std::int64_t phase = rows.integer(2);
      require(phase >= 0 && phase <= static_cast<std::int64_t>(model::Phase::kCounter),
              "a label has an unknown phase");
      const auto id = labels.intern(rows.text(0), rows.text(1), static_cast<model::Phase>(phase));
      require(id == rows.integer(3), "a label is missing or repeated");
    }
  }

  model::Rank read_rank(std::size_t index, std::size_t event_count) {
    model::Rank rank;
    rank.attributes = read_attributes(attributes_.with(id_, index));
    for (tracks_.with(id_, index); tracks_.next();) {
      rank.tracks.push_back({tracks_.text(0), tracks_.text(1), tracks_.text(2), tracks_.text(3),
                             tracks_.integer(4), tracks_.integer(5)});
    }
    for_each_column(rank.events, [&](std::string_view field, auto& column, Coding coding) {
      model::reserve_column(column, std::min(event_count, kMaxReservedEvents));
      read_blocks(index, field, event_count, [&](std::string_view frame, std::uint32_t count) {
        require(codec_.decode(frame, count, coding, column), "a block fails its checksum");
      });
    });
    // Args stay compressed; each block is checked when it is first opened.
    read_blocks(index, kArgsField, event_count, [&](std::string_view frame, std::uint32_t count) {
      rank.events.args.append_block({count, std::string(frame)});
    });
    return rank;
  }

  template <typename Take>
  void read_blocks(std::size_t index, std::string_view field, std::size_t event_count,
                   const Take& take) {
    std::size_t events_read = 0;
    for (blocks_.with(id_, index, field); blocks_.next();) {
      const auto count = static_cast<std::uint32_t>(blocks_.integer(1));
      require(static_cast<std::size_t>(blocks_.integer(0)) == events_read &&
                  count <= event_count - events_read,
              "a block is out of place");
      take(blocks_.bytes(2), count);
      events_read += count;
    }
    require(events_read == event_count, "a block is missing");
  }

  Database* database_;
  std::int64_t id_;
  Statement attributes_;
  Statement tracks_;
  Statement blocks_;
  BlockCodec codec_;
};

}  // namespace

std::optional<model::Run> load_run(const std::filesystem::path& file, std::string_view name_or_id,
                                   const model::Progress& progress) {
  std::optional<Database> database = open_to_read(file);
  if (!database) return std::nullopt;
  const Transaction snapshot(*database, Transaction::Kind::kRead);
  const std::optional<std::int64_t> id = find_run_id(*database, name_or_id);
  if (!id) return std::nullopt;
  return RunLoader(*database, *id).load(progress);
}

}  // namespace weft::store
