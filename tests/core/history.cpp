#include "tests/core/history.h"

#include <algorithm>
#include <set>

namespace weft::core {

History::History(std::span<const Plan> schedule) : cells_(schedule.size()) {
  std::array<std::set<std::int64_t>, kSpaces> cuts;
  for (const Plan& plan : schedule) {
    for (const Step& step : plan.steps) {
      for (const Rows& rows : {step.from, step.to}) {
        if (rows.count == 0) continue;
        cuts.at(static_cast<std::size_t>(rows.space)).insert({rows.first, rows.first + rows.count});
      }
    }
  }
  for (std::size_t space = 0; space < kSpaces; ++space) {
    cuts[space].insert(0);
    cuts_[space].assign(cuts[space].begin(), cuts[space].end());
    for (auto& of_rank : cells_) of_rank[space].resize(cuts_[space].size());
  }
}

Rows History::all_of(Space space) const {
  return {space, 0, cuts_.at(static_cast<std::size_t>(space)).back()};
}

std::span<History::Cell> History::cells(int rank, const Rows& rows) {
  if (rows.count == 0) return {};
  const auto space = static_cast<std::size_t>(rows.space);
  const auto cell_at = [&](std::int64_t row) {
    const std::vector<std::int64_t>& cuts = cuts_[space];
    return cells_[rank][space].data() +
           (std::lower_bound(cuts.begin(), cuts.end(), row) - cuts.begin());
  };
  return {cell_at(rows.first), cell_at(rows.first + rows.count)};
}

std::optional<Moment> History::read(int rank, const Rows& rows, Moment now,
                                    const VectorClock& clock) {
  for (Cell& cell : cells(rank, rows)) {
    if (!cell.write.precedes(clock)) return cell.write;
    cell.reads.push_back(now);
  }
  return std::nullopt;
}

std::optional<Moment> History::write(int rank, const Rows& rows, Moment now,
                                     const VectorClock& clock) {
  for (Cell& cell : cells(rank, rows)) {
    if (!cell.write.precedes(clock)) return cell.write;
    for (const Moment& earlier : cell.reads) {
      if (!earlier.precedes(clock)) return earlier;
    }
    cell.write = now;
    cell.reads.clear();
  }
  return std::nullopt;
}

bool History::is_written(int rank, const Rows& rows, int call) {
  const std::span<Cell> touched = cells(rank, rows);
  return std::all_of(touched.begin(), touched.end(),
                     [call](const Cell& cell) { return cell.write.call == call; });
}

}  // namespace weft::core
