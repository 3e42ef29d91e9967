#include "storage/sqlite/schema.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::store {
namespace {

constexpr std::string_view kApplicationId = "weft";  // Bytes 68 to 71 of the file.
constexpr std::int64_t kApplicationIdNumber = 0x77656674;
constexpr std::size_t kApplicationIdOffset = 68;
constexpr std::size_t kHeaderBytes = 108;  // The file's header and its first page's.
constexpr std::string_view kSqliteMagic = "SQLite format 3";

// Entry N takes a store from format N to N + 1. Released entries never change: append another.
// Reading does not migrate, so the loader must keep understanding every earlier format.
// docs/store.md describes the result.
constexpr std::array kMigrations = {
    R"(
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL,
  created_utc TEXT NOT NULL,
  rank_count INTEGER NOT NULL,
  event_count INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  fingerprint INTEGER NOT NULL,
  note TEXT
);
CREATE INDEX runs_by_fingerprint ON runs (fingerprint);
CREATE TABLE run_attributes (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (run_id, key)
) WITHOUT ROWID;
CREATE TABLE warnings (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  position INTEGER NOT NULL,
  code TEXT NOT NULL,
  count INTEGER NOT NULL,
  message TEXT NOT NULL,
  PRIMARY KEY (run_id, position)
) WITHOUT ROWID;
CREATE TABLE labels (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  label_id INTEGER NOT NULL,
  name TEXT NOT NULL,
  category TEXT NOT NULL,
  phase INTEGER NOT NULL,
  PRIMARY KEY (run_id, label_id)
);
CREATE TABLE ranks (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  rank_index INTEGER NOT NULL,
  rank INTEGER,
  event_count INTEGER NOT NULL,
  basis TEXT NOT NULL,
  device_events INTEGER NOT NULL,
  span_ns INTEGER NOT NULL,
  compute_ns INTEGER NOT NULL,
  comm_ns INTEGER NOT NULL,
  overlapped_ns INTEGER NOT NULL,
  exposed_comm_ns INTEGER AS (comm_ns - overlapped_ns),
  overlap_pct REAL AS (100.0 * overlapped_ns / comm_ns),
  PRIMARY KEY (run_id, rank_index)
);
CREATE TABLE rank_attributes (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  rank_index INTEGER NOT NULL,
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (run_id, rank_index, key)
) WITHOUT ROWID;
CREATE TABLE tracks (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  rank_index INTEGER NOT NULL,
  track_id INTEGER NOT NULL,
  process_id TEXT NOT NULL,
  thread_id TEXT NOT NULL,
  process_name TEXT NOT NULL,
  thread_name TEXT NOT NULL,
  process_order INTEGER NOT NULL,
  thread_order INTEGER NOT NULL,
  PRIMARY KEY (run_id, rank_index, track_id)
) WITHOUT ROWID;
CREATE TABLE kernel_totals (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  rank_index INTEGER NOT NULL,
  label_id INTEGER NOT NULL,
  work TEXT NOT NULL,
  calls INTEGER NOT NULL,
  total_ns INTEGER NOT NULL,
  exposed_ns INTEGER NOT NULL,
  PRIMARY KEY (run_id, rank_index, label_id)
) WITHOUT ROWID;
CREATE TABLE steps (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  rank_index INTEGER NOT NULL,
  position INTEGER NOT NULL,
  step INTEGER NOT NULL,
  start_ns INTEGER NOT NULL,
  duration_ns INTEGER NOT NULL,
  compute_ns INTEGER NOT NULL,
  comm_ns INTEGER NOT NULL,
  overlapped_ns INTEGER NOT NULL,
  exposed_comm_ns INTEGER AS (comm_ns - overlapped_ns),
  PRIMARY KEY (run_id, rank_index, position)
);
CREATE TABLE collectives (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  rank_index INTEGER NOT NULL,
  collective_id INTEGER NOT NULL,
  op TEXT NOT NULL,
  group_name TEXT,
  bytes INTEGER,
  event_id INTEGER NOT NULL,
  start_ns INTEGER NOT NULL,
  duration_ns INTEGER NOT NULL,
  wait_ns INTEGER,
  exposed_ns INTEGER NOT NULL,
  PRIMARY KEY (run_id, collective_id, rank_index)
) WITHOUT ROWID;
CREATE TABLE blocks (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  rank_index INTEGER NOT NULL,
  field TEXT NOT NULL,
  first_event INTEGER NOT NULL,
  event_count INTEGER NOT NULL,
  data BLOB NOT NULL,
  PRIMARY KEY (run_id, rank_index, field, first_event)
);
)",
    "ALTER TABLE runs ADD COLUMN figures_version INTEGER NOT NULL DEFAULT 1",
    // From here on, derived tables and their columns are added as they are declared.
    "ALTER TABLE runs ADD COLUMN columns_hash INTEGER NOT NULL DEFAULT 0"};

constexpr std::int64_t kFormat = std::ssize(kMigrations);

[[noreturn]] void refuse_store(const std::filesystem::path& file, std::string_view problem) {
  throw Error(ErrorCode::kBadInput, fmt::format("{} {}. Name another store with --db.",
                                                model::printable(file.string()), problem));
}

std::int64_t known_format(Database& database, std::int64_t newest = kFormat) {
  const std::int64_t format = database.integer("PRAGMA user_version");
  if (format < 0) database.throw_damaged("its format number is negative");
  if (format > newest) {
    throw Error(ErrorCode::kBadInput,
                fmt::format("{} has store format {}, and this weft knows formats up to {}. Update "
                            "weft, or name another store with --db.",
                            database.file_name(), format, newest));
  }
  return format;
}

/// What asking for auto-vacuum leaves in a new file, until the tables follow: one page, with a
/// rollback journal, that mode set, no application id and an empty schema.
bool is_blank_store(std::string_view header) {
  const auto is_zero = [&](std::size_t offset, std::size_t bytes) {
    return header.substr(offset, bytes).find_first_not_of('\0') == std::string_view::npos;
  };
  return header.size() == kHeaderBytes && header[18] == 1 && !is_zero(52, 4) &&
         is_zero(kApplicationIdOffset, 4) && header[100] == 0x0D && is_zero(103, 2);
}

std::optional<Database> open_existing(const std::filesystem::path& file) {
  std::error_code ignored;
  const auto type = std::filesystem::status(file, ignored).type();
  if (type == std::filesystem::file_type::not_found) return std::nullopt;
  if (type == std::filesystem::file_type::none) refuse_store(file, "cannot be reached");
  if (type != std::filesystem::file_type::regular) refuse_store(file, "is not a file");

  // Judged before any SQL runs: even a query may recover or create another program's journal.
  Database database(file, false);
  const std::string header = database.peek(kHeaderBytes);
  if (header.empty()) return std::nullopt;
  if (!header.starts_with(kSqliteMagic)) refuse_store(file, "is not a weft store");
  if (is_blank_store(header)) return std::nullopt;
  if (header.size() < kHeaderBytes) database.throw_damaged("it is cut off");
  if (header.substr(kApplicationIdOffset, kApplicationId.size()) != kApplicationId) {
    refuse_store(file, "is another program's database, not a weft store");
  }
  if (known_format(database) == 0) return std::nullopt;  // Its creation was rolled back.
  return database;
}

// FNV-1a, over each value and a terminator.
class Checksum {
 public:
  template <typename... Values>
  void add(const Values&... values) {
    (add_one(values), ...);
  }
  std::int64_t value() const { return static_cast<std::int64_t>(state_); }

 private:
  void add_byte(unsigned char byte) { state_ = (state_ ^ byte) * 0x100000001B3; }
  void add_one(const std::string& text) {
    for (const char letter : model::valid_utf8(text)) add_byte(static_cast<unsigned char>(letter));
    add_byte(0xFF);
  }
  void add_one(std::int64_t number) { add_one(std::to_string(number)); }
  void add_one(const model::Attributes& attributes) {
    for (const auto& entry : attributes) add(entry.first, entry.second);
  }

  std::uint64_t state_ = 0xCBF29CE484222325;
};

}  // namespace

std::optional<Database> open_to_read(const std::filesystem::path& file) {
  std::optional<Database> database = open_existing(file);
  if (database) database->execute("PRAGMA query_only = ON");
  return database;
}

void check_writable(const std::filesystem::path& file) {
  if (std::optional<Database> database = open_existing(file)) {
    if (database->read_only()) refuse_store(file, "is read-only");
    Statement check(*database, "PRAGMA quick_check(1)");
    if (!check.next() || check.bytes(0) != "ok") {
      database->throw_damaged("it fails SQLite's integrity check");
    }
  }
  const auto folder = std::filesystem::absolute(file).parent_path();
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) {
    refuse_store(file, "cannot be created: its folder does not exist");
  }
  if (faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) != 0)
    refuse_store(file, "is in a read-only folder");
}

Database open_to_write(const std::filesystem::path& file) {
  check_writable(file);
  // SQLite's default rollback journal stays: WAL needs shared memory, which NFS does not give.
  Database database(file, true);
  // Up to 256 MiB of changed pages wait in memory, so that readers are shut out only while the
  // commit writes them.
  // Wiping freed pages would copy a whole run into the journal just to remove it.
  database.execute(
      "PRAGMA foreign_keys = ON; PRAGMA cache_spill = -262144; PRAGMA secure_delete = FAST");
  // Each commit then gives free pages back, without the second copy that VACUUM needs.
  if (known_format(database) == 0) database.execute("PRAGMA auto_vacuum = FULL");
  migrate(database, kMigrations);
  return database;
}

void migrate(Database& database, std::span<const char* const> steps) {
  const std::int64_t newest = std::ssize(steps);
  if (known_format(database, newest) == newest) return;
  Transaction transaction(database, Transaction::Kind::kWrite);
  // Asked again under the lock, since another import may have come first.
  for (const char* step : steps.subspan(known_format(database, newest))) database.execute(step);
  database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                               kApplicationIdNumber, newest));
  transaction.commit();
}

void check_is_store(Database& database) {
  if (database.integer("PRAGMA application_id") != kApplicationIdNumber) {
    throw Error(ErrorCode::kBadInput, database.file_name() + " is not a weft store.");
  }
  known_format(database);
}

std::int64_t fingerprint(const model::Run& run) {
  std::vector<std::uint64_t> labels;  // Their ids depend on the order of the files.
  for (const model::Label& label : run.labels) {
    Checksum sum;
    sum.add(label.name, label.category, static_cast<std::int64_t>(label.phase));
    labels.push_back(sum.value());
  }
  std::uint64_t total = 0;
  for (const model::Rank& rank : run.ranks) {
    const auto loaded = rank.load_events();
    const model::Events& events = *loaded;
    std::uint64_t hash = stir(0, rank.number.value_or(-1));
    for (std::size_t i = 0; i < events.size(); ++i) {
      const std::uint64_t label = labels.at(events.label[i]);
      hash = stir(hash, stir(stir(label, events.start_ns[i]), events.duration_ns[i]));
    }
    total += hash;
  }
  return static_cast<std::int64_t>(total);
}

std::int64_t description_checksum(const model::Run& run) {
  Checksum sum;
  sum.add(run.kind, run.attributes);
  for (const model::Warning& warning : run.warnings) {
    sum.add(warning.code, warning.count, warning.message);
  }
  for (const model::Label& label : run.labels) {
    sum.add(label.name, label.category, static_cast<std::int64_t>(label.phase));
  }
  for (const model::Rank& rank : run.ranks) {
    sum.add(rank.number ? std::to_string(*rank.number) : "", rank.attributes);
    for (const model::Track& track : rank.tracks) {
      sum.add(track.process_id, track.thread_id, track.process_name, track.thread_name,
              track.process_order, track.thread_order);
    }
  }
  return sum.value();
}

}  // namespace weft::store
