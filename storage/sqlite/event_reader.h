#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/sqlite/blocks.h"
#include "storage/sqlite/database.h"

namespace weft::store {

struct StoredRank {
  std::int64_t run_id = 0;
  std::int64_t index = 0;
  std::optional<std::int64_t> number;
  std::int64_t event_count = 0;
};

/// Reads single fields of stored events. It keeps one block of each field open, so its memory does
/// not grow with a run's events, and a field that is not asked for costs nothing.
class EventReader {
 public:
  enum class Field : std::uint8_t { kLabel, kTrack, kStart, kDuration, kLink };

  explicit EventReader(Database& database);

  /// In order of run and index. An empty argument matches any.
  std::vector<StoredRank> find_ranks(std::optional<std::int64_t> run_id,
                                     std::optional<std::int64_t> index,
                                     std::optional<std::int64_t> number);
  /// The rank that the calls below read.
  void select(const StoredRank& rank);

  std::int64_t number(Field field, std::int64_t event);
  /// These three are valid until the next call.
  const model::Label& label(std::int64_t event);
  const model::Track& track(std::int64_t event);
  std::string_view args(std::int64_t event);

 private:
  struct Stretch {
    std::int64_t first = 0;
    std::int64_t count = 0;
    bool holds(std::int64_t event) const { return event >= first && event - first < count; }
  };
  struct NumberBlock {
    Stretch events;
    std::vector<std::int64_t> numbers;
  };

  /// Copies the block that holds `event` into `frame`.
  Stretch fetch(std::string_view field, std::int64_t event, std::string& frame);
  void require(bool holds, std::string_view problem) const;

  Database* database_;
  Statement block_;
  BlockCodec codec_;
  StoredRank rank_;
  std::vector<model::Label> labels_;
  std::vector<model::Track> tracks_;
  std::array<NumberBlock, 5> numbers_;
  Stretch args_events_;
  model::ArgsColumn args_;
  model::ArgsReader args_reader_{args_};
};

}  // namespace weft::store
