#include <fmt/format.h>

#include <algorithm>

#include "storage/sqlite/catalog.h"
#include "storage/sqlite/rank_blocks.h"
#include "storage/sqlite/schema.h"
#include "storage/sqlite/store.h"

namespace weft::store {
namespace {

/// The store is open only while the rank loads, so that a long analysis blocks no writer.
class RankInStore : public model::StoredEvents {
 public:
  RankInStore(std::filesystem::path file, RankKey key, RankShape shape)
      : file_(std::move(file)), key_(key), shape_(shape) {}

  std::size_t size() const override { return shape_.event_count; }

  model::Events load() const override {
    const std::string id = std::to_string(key_.run_id);
    std::optional<Database> database = open_to_read(file_);
    if (!database) throw_no_such_run(file_, id);
    const Transaction snapshot(*database, Transaction::Kind::kRead);
    if (!find_run_id(*database, id)) throw_no_such_run(file_, id);
    return read_blocks(*database, key_, shape_);
  }

 private:
  std::filesystem::path file_;
  RankKey key_;
  RankShape shape_;
};

class RunLoader {
 public:
  RunLoader(Database& database, std::int64_t id)
      : database_(&database),
        id_(id),
        attributes_(database,
                    "SELECT key, value FROM rank_attributes WHERE run_id = ? AND rank_index = ?"),
        tracks_(database,
                "SELECT process_id, thread_id, process_name, thread_name, process_order, "
                "thread_order FROM tracks WHERE run_id = ? AND rank_index = ? ORDER BY track_id") {}

  /// With a `file`, ranks may stay in it.
  model::Run load(const model::Progress& progress, const std::filesystem::path& file) {
    Statement row(*database_, "SELECT checksum FROM runs WHERE id = ?");
    require(row.with(id_).next(), "its row is missing");
    const RunInfo info = read_run_info(*database_, id_);
    model::Run run{info.name, info.kind, info.attributes, info.warnings};
    read_labels(run.labels);

    Statement ranks(*database_,
                    "SELECT rank, event_count FROM ranks WHERE run_id = ? ORDER BY rank_index");
    const auto total_events = static_cast<double>(std::max<std::int64_t>(info.event_count, 1));
    const bool in_memory = file.empty() || info.rank_count == 0 ||
                           model::stays_in_memory(info.rank_count - 1, info.event_count);
    std::size_t events_done = 0;
    for (ranks.with(id_); ranks.next();) {
      if (progress)
        progress("Loading", std::min(static_cast<double>(events_done) / total_events, 1.0));
      model::Rank rank = read_rank(run.ranks.size());
      if (!ranks.is_null(0)) rank.number = static_cast<int>(ranks.integer(0));
      const RankKey key{id_, run.ranks.size()};
      const RankShape shape{static_cast<std::size_t>(ranks.integer(1)), run.labels.size(),
                            rank.tracks.size()};
      events_done += shape.event_count;
      if (in_memory) {
        rank.events = read_blocks(*database_, key, shape);
      } else {
        rank.stored = std::make_shared<RankInStore>(file, key, shape);
      }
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

  model::Rank read_rank(std::size_t index) {
    model::Rank rank;
    rank.attributes = read_attributes(attributes_.with(id_, index));
    for (tracks_.with(id_, index); tracks_.next();) {
      rank.tracks.push_back({tracks_.text(0), tracks_.text(1), tracks_.text(2), tracks_.text(3),
                             tracks_.integer(4), tracks_.integer(5)});
    }
    return rank;
  }

  Database* database_;
  std::int64_t id_;
  Statement attributes_;
  Statement tracks_;
};

/// Its runs' ranks are corrected as they are opened, which takes all their events.
bool is_of_first_release(Database& database, std::int64_t id) {
  return database.integer("PRAGMA user_version") == 1 ||
         Statement(database, "SELECT 1 FROM runs WHERE id = ? AND figures_version = 1")
             .with(id)
             .next();
}

}  // namespace

std::optional<model::Run> load_run(const std::filesystem::path& file, std::string_view name_or_id,
                                   const model::Progress& progress, model::Loading loading) {
  std::optional<Database> database = open_to_read(file);
  if (!database) return std::nullopt;
  const Transaction snapshot(*database, Transaction::Kind::kRead);
  const std::optional<std::int64_t> id = find_run_id(*database, name_or_id);
  if (!id) return std::nullopt;
  const bool may_stay =
      loading == model::Loading::kOnDemand && !is_of_first_release(*database, *id);
  return RunLoader(*database, *id).load(progress, may_stay ? std::filesystem::absolute(file) : "");
}

}  // namespace weft::store
