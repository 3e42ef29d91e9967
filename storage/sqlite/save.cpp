#include <fmt/format.h>

#include <algorithm>

#include "storage/sqlite/blocks.h"
#include "storage/sqlite/catalog.h"
#include "storage/sqlite/schema.h"
#include "storage/sqlite/store.h"
#include "weft/error.h"

namespace weft::store {
namespace {

std::string free_name(Database& database, const std::string& wanted) {
  Statement taken(database, "SELECT 1 FROM runs WHERE name = ?");
  std::string name = wanted;
  for (int suffix = 2; taken.with(name).next(); ++suffix) {
    name = fmt::format("{}-{}", wanted, suffix);
  }
  return name;
}

/// Fills in a row of `runs` that has its name and date, and adds what else describes the run.
void describe_run(Database& database, std::int64_t id, const model::Run& run) {
  Statement(database,
            "UPDATE runs SET kind = ?, rank_count = ?, event_count = ?, checksum = ?, "
            "fingerprint = ?, figures_version = ? WHERE id = ?")
      .with(run.kind, run.ranks.size(), run.event_count(), description_checksum(run),
            fingerprint(run), kFiguresVersion, id)
      .next();
  Statement attribute(database, "INSERT INTO run_attributes VALUES (?, ?, ?)");
  for (const auto& [key, value] : run.attributes) attribute.with(id, key, value).next();
  Statement warning(database, "INSERT INTO warnings VALUES (?, ?, ?, ?, ?)");
  for (std::size_t i = 0; i < run.warnings.size(); ++i) {
    const model::Warning& row = run.warnings[i];
    warning.with(id, i, row.code, row.count, row.message).next();
  }
  Statement label(database, "INSERT INTO labels VALUES (?, ?, ?, ?, ?)");
  std::size_t label_id = 0;
  for (const model::Label& row : run.labels) {
    label.with(id, label_id++, row.name, row.category, static_cast<std::int64_t>(row.phase)).next();
  }
}

class RankWriter {
 public:
  RankWriter(Database& database, std::int64_t run_id)
      : run_id_(run_id),
        rank_(database, "INSERT INTO ranks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
        attribute_(database, "INSERT INTO rank_attributes VALUES (?, ?, ?, ?)"),
        track_(database, "INSERT INTO tracks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"),
        kernel_(database, "INSERT INTO kernel_totals VALUES (?, ?, ?, ?, ?, ?, ?)"),
        step_(database, "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"),
        collective_(database,
                    "INSERT INTO collectives VALUES (?, ?, ?, ?, nullif(?, ''), ?, ?, ?, ?, ?, ?)"),
        block_(database, "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)") {}

  void write_rows(std::size_t index, const model::Rank& rank, const RankSummary& summary) {
    rank_
        .with(run_id_, index, rank.number, rank.events.size(), summary.basis, summary.device_events,
              summary.span_ns, summary.compute_ns, summary.comm_ns, summary.overlapped_ns)
        .next();
    for (const auto& [key, value] : rank.attributes) {
      attribute_.with(run_id_, index, key, value).next();
    }
    for (std::size_t id = 0; id < rank.tracks.size(); ++id) {
      const model::Track& row = rank.tracks[id];
      track_
          .with(run_id_, index, id, row.process_id, row.thread_id, row.process_name,
                row.thread_name, row.process_order, row.thread_order)
          .next();
    }
    for (const KernelRow& row : summary.kernels) {
      const std::int64_t label = row.label;
      kernel_.with(run_id_, index, label, row.work, row.calls, row.total_ns, row.exposed_ns).next();
    }
  }

  void write_steps_and_collectives(std::size_t index, const RankSummary& summary) {
    for (std::size_t i = 0; i < summary.steps.size(); ++i) {
      const StepRow& row = summary.steps[i];
      step_
          .with(run_id_, index, i, row.step, row.start_ns, row.duration_ns, row.compute_ns,
                row.comm_ns, row.overlapped_ns)
          .next();
    }
    for (const CollectiveRow& row : summary.collectives) {
      collective_
          .with(run_id_, index, row.collective_id, row.op, row.group, row.bytes, row.event,
                row.start_ns, row.duration_ns, row.wait_ns, row.exposed_ns)
          .next();
    }
  }

  void write_events(std::size_t index, const model::Events& events) {
    for_each_column(events, [&](std::string_view field, const auto& column, Coding coding) {
      for (std::size_t first = 0; first < column.size(); first += kBlockEvents) {
        const std::size_t count = std::min(kBlockEvents, column.size() - first);
        const Blob data{codec_.encode(std::span(column).subspan(first, count), coding)};
        block_.with(run_id_, index, field, first, count, data).next();
      }
    });
    std::size_t first = 0;
    for (const model::ArgsColumn::Block& args : events.args.blocks()) {
      const std::size_t count = args.count;
      if (count == 0) continue;
      block_.with(run_id_, index, kArgsField, first, count, Blob{args.compressed}).next();
      first += count;
    }
  }

 private:
  std::int64_t run_id_;
  Statement rank_;
  Statement attribute_;
  Statement track_;
  Statement kernel_;
  Statement step_;
  Statement collective_;
  Statement block_;
  BlockCodec codec_;
};

void write_run(Database& database, std::int64_t id, model::Run& run,
               std::span<const RankSummary> summaries, const model::Progress& progress) {
  if (summaries.size() != run.ranks.size()) {
    throw Error(ErrorCode::kInvalidArgument, "a run needs one summary for each rank.");
  }
  describe_run(database, id, run);
  RankWriter writer(database, id);
  for (std::size_t i = 0; i < run.ranks.size(); ++i) {
    if (progress)
      progress("Saving", static_cast<double>(i) / static_cast<double>(run.ranks.size()));
    run.ranks[i].events.args.seal();
    writer.write_rows(i, run.ranks[i], summaries[i]);
    writer.write_steps_and_collectives(i, summaries[i]);
    writer.write_events(i, run.ranks[i].events);
  }
}

}  // namespace

void check_can_save(const std::filesystem::path& file, std::string_view name) {
  check_run_name(name);
  check_writable(file);
}

std::int64_t save_run(const std::filesystem::path& file, model::Run& run,
                      std::span<const RankSummary> summaries, const model::Progress& progress) {
  check_run_name(run.name);
  Database database = open_to_write(file);
  Transaction transaction(database, Transaction::Kind::kWrite);
  const std::string name = free_name(database, run.name);
  Statement(database,
            "INSERT INTO runs (name, kind, created_utc, rank_count, event_count, checksum, "
            "fingerprint) VALUES (?, '', datetime('now'), 0, 0, 0, 0)")
      .with(name)
      .next();
  const std::int64_t id = database.integer("SELECT last_insert_rowid()");
  write_run(database, id, run, summaries, progress);
  transaction.commit();
  run.name = name;
  return id;
}

std::vector<std::int64_t> runs_with_old_figures(const std::filesystem::path& file) {
  std::optional<Database> database = open_to_read(file);
  if (!database) return {};
  const bool has_versions = database->integer("PRAGMA user_version") > 1;
  Statement old(*database, has_versions ? "SELECT id FROM runs WHERE figures_version < ?"
                                        : "SELECT id FROM runs WHERE 1 < ?");
  std::vector<std::int64_t> ids;
  for (old.with(kFiguresVersion); old.next();) ids.push_back(old.integer(0));
  return ids;
}

void replace_run(const std::filesystem::path& file, std::int64_t id, model::Run& run,
                 std::span<const RankSummary> summaries) {
  Database database = open_to_write(file);
  Transaction transaction(database, Transaction::Kind::kWrite);
  if (!find_run_id(database, std::to_string(id))) return;  // It was removed meanwhile.
  for (const char* table : {"run_attributes", "warnings", "labels", "ranks", "rank_attributes",
                            "tracks", "kernel_totals", "steps", "collectives", "blocks"}) {
    database.execute(fmt::format("DELETE FROM {} WHERE run_id = {}", table, id));
  }
  write_run(database, id, run, summaries, {});
  transaction.commit();
}

void copy_store(const std::filesystem::path& file, const std::filesystem::path& copy) {
  Database database(file, false);
  const std::string name = copy.string();
  Database(copy, true).execute("PRAGMA user_version");  // VACUUM cannot create it from here.
  Statement(database, "VACUUM INTO ?").with(name).next();
}

}  // namespace weft::store
