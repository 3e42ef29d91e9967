#include "storage/sqlite/spill.h"

#include <limits>
#include <utility>

#include "storage/model/temporary.h"
#include "storage/sqlite/rank_blocks.h"
#include "weft/error.h"

namespace weft::store {

struct Spill::File {
  File() {
    // Nothing here outlives the process, so nothing has to survive a crash.
    writer.execute(
        "PRAGMA page_size = 65536; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
        "CREATE TABLE blocks (run_id, rank_index, field, first_event, event_count, data,"
        "PRIMARY KEY (run_id, rank_index, field, first_event))");
  }

  model::Temporary folder{model::make_temporary_folder()};
  std::filesystem::path path = folder.path() / "events.db";
  Database writer{path, true};
  std::size_t ranks = 0;
};

class Spill::SpilledRank : public model::StoredEvents {
 public:
  SpilledRank(std::shared_ptr<const File> file, RankKey key, RankShape shape)
      : file_(std::move(file)), key_(key), shape_(shape) {}

  std::size_t size() const override { return shape_.event_count; }

  model::Events load() const override {
    Database reader(file_->path, false);
    return read_blocks(reader, key_, shape_);
  }

 private:
  std::shared_ptr<const File> file_;
  RankKey key_;
  RankShape shape_;
};

void Spill::add(model::Rank& rank) {
  events_ += rank.event_count();
  if (loading_ == model::Loading::kWhole || model::stays_in_memory(ranks_++, events_)) {
    rank.bring_into_memory();
  } else {
    put_away(rank);
  }
}

void Spill::finish(model::Run& run) {
  for (model::Rank& rank : run.ranks) {
    if (file_ && !rank.stored) put_away(rank);
  }
}

void Spill::put_away(model::Rank& rank) {
  rank.bring_into_memory();
  rank.events.args.seal();
  RankKey key{};
  try {
    if (!file_) file_ = std::make_shared<File>();
    key = {0, file_->ranks++};
    file_->writer.execute("BEGIN");
    write_blocks(file_->writer, key, rank.events);
    file_->writer.execute("COMMIT");
  } catch (const Error&) {
    throw Error(ErrorCode::kSystem,
                "the temporary folder cannot hold a large run's events. Set TMPDIR to one that you "
                "can write to, with more room.");
  }
  const RankShape shape{rank.events.size(), std::numeric_limits<model::LabelId>::max(),
                        rank.tracks.size()};
  rank.stored = std::make_shared<SpilledRank>(file_, key, shape);
  rank.events = model::Events();
}

}  // namespace weft::store
