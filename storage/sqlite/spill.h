#pragma once

#include <memory>

#include "storage/model/run.h"

namespace weft::store {

/// Keeps the events of a large run's ranks in a file under $TMPDIR, compressed as in the store.
/// The file is made when it is first needed, and goes with the last of its ranks.
class Spill {
 public:
  /// Under Loading::kWhole it leaves all ranks in memory.
  explicit Spill(model::Loading loading) : loading_(loading) {}

  /// For each new rank in turn: moves its events to the file, unless they may stay in memory.
  void add(model::Rank& rank);
  /// Moves its events to the file, from wherever they are.
  void put_away(model::Rank& rank);
  /// If any rank is in the file, moves the first ones there too, to leave room for the analysis.
  void finish(model::Run& run);

 private:
  struct File;
  class SpilledRank;

  model::Loading loading_;
  std::size_t ranks_ = 0;
  std::size_t events_ = 0;
  std::shared_ptr<File> file_;
};

}  // namespace weft::store
