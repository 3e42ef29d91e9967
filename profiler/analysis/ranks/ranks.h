#pragma once

#include <functional>
#include <memory>

#include "profiler/analysis/ranks/rank_view.h"

namespace weft::analysis {

/// The ranks of a run: the facts of all, and the view of any. A rank whose events are on disk gets
/// a new view each time, so a large run costs the memory of the ranks that are being worked on.
class Ranks {
 public:
  Ranks(const model::Run& run, const Roles& roles, std::stop_token stop);

  const model::Run& run() const { return run_; }
  const Roles& roles() const { return roles_; }

  std::size_t size() const { return facts_.size(); }
  bool empty() const { return facts_.empty(); }
  auto begin() const { return facts_.begin(); }
  auto end() const { return facts_.end(); }
  const RankFacts& operator[](std::size_t rank) const { return facts_[rank]; }

  bool is_in_memory(std::size_t rank) const { return kept_[rank] != nullptr; }
  std::shared_ptr<const RankView> load(std::size_t rank) const;
  /// Loads each rank for `job`, on all cores.
  void for_each(const std::function<void(const RankView&)>& job) const;
  /// All at once, of a run that was opened with Loading::kWhole.
  const RankViews& views() const;

  /// Throws Error(kAborted) if the analysis was asked to stop.
  void check_cancelled() const;

  // For the rest, no other thread may be using a rank.

  void hide(std::size_t rank);
  /// Changes which events are work, in each view now and later. Call it once at most.
  void narrow(std::function<void(RankView&)> change);
  /// Frees the views' own stages.
  void free_memory();

 private:
  std::shared_ptr<RankView> make_view(std::size_t rank) const;
  /// Takes the facts from the views, after `prepare` has seen each that is kept.
  void gather_facts(const std::function<void(RankView&)>& prepare);

  const model::Run& run_;
  const Roles& roles_;
  std::stop_token stop_;
  std::function<void(RankView&)> change_;
  std::vector<RankFacts> facts_;
  RankViews views_;
  std::vector<RankView*> kept_;  // By rank: in views_, or null.
};

}  // namespace weft::analysis
