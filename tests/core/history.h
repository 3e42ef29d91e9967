#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/schedule/plan.h"

/// The checker's record of who touched which rows when. A *queue* is one stream of one rank.
namespace weft::core {

/// For each queue, how many of its steps are known to have finished.
using VectorClock = std::vector<std::uint32_t>;

/// One step of one call.
struct Moment {
  int queue = 0;
  std::uint32_t time = 0;  ///< On its queue, from 1. The default moment precedes everything.
  int call = -1;
  int step = 0;

  bool precedes(const VectorClock& clock) const { return time <= clock[queue]; }
};

class History {
 public:
  explicit History(std::span<const Plan> schedule);

  /// Both return an earlier access that conflicts with this one, and that `clock` has not seen.
  std::optional<Moment> read(int rank, const Rows& rows, Moment now, const VectorClock& clock);
  std::optional<Moment> write(int rank, const Rows& rows, Moment now, const VectorClock& clock);

  /// Whether the last write to each of the rows was in `call`.
  bool is_written(int rank, const Rows& rows, int call);
  Rows all_of(Space space) const;

 private:
  /// Rows that every step takes either all or none of.
  struct Cell {
    Moment write;
    std::vector<Moment> reads;  ///< Since that write.
  };

  std::span<Cell> cells(int rank, const Rows& rows);

  std::array<std::vector<std::int64_t>, kSpaces> cuts_;
  std::vector<std::array<std::vector<Cell>, kSpaces>> cells_;
};

}  // namespace weft::core
