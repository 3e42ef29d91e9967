#include "profiler/analysis/ranks/ranks.h"

#include <algorithm>
#include <stdexcept>

#include "profiler/analysis/ranks/work.h"
#include "profiler/system/threads.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

/// A rank without device work among ranks with some has lost it, unless it communicates on the
/// host.
void mark_empty_ranks(std::vector<RankFacts>& ranks) {
  const bool any_device = std::ranges::any_of(ranks, &RankFacts::on_device);
  for (RankFacts& rank : ranks) {
    rank.is_empty = any_device && !rank.on_device() ? !rank.communicates : !rank.span;
  }
  if (!std::ranges::all_of(ranks, &RankFacts::is_empty)) return;
  for (RankFacts& rank : ranks) rank.is_empty = false;
}

}  // namespace

Ranks::Ranks(const model::Run& run, const Roles& roles, std::stop_token stop)
    : run_(run), roles_(roles), stop_(std::move(stop)) {
  for (std::uint32_t i = 0; i < run.ranks.size(); ++i) {
    kept_.push_back(run.ranks[i].stored ? nullptr : &views_.emplace_back(run, roles, i, stop_));
  }
  gather_facts(classify);
}

std::shared_ptr<RankView> Ranks::make_view(std::size_t rank) const {
  check_cancelled();
  auto view = std::make_shared<RankView>(run_, roles_, rank, stop_);
  classify(*view);
  if (change_) change_(*view);
  if (!facts_.empty()) static_cast<RankFacts&>(*view) = facts_[rank];
  return view;
}

void Ranks::gather_facts(const std::function<void(RankView&)>& prepare) {
  std::vector<RankFacts> facts(kept_.size());
  system::for_each_index(facts.size(), [&](std::size_t i) {
    const auto loaded = is_in_memory(i) ? nullptr : make_view(i);
    if (!loaded) prepare(*kept_[i]);
    const RankView& view = loaded ? *loaded : *kept_[i];
    facts[i] = static_cast<const RankFacts&>(view);
    facts[i].span = view.work_span();
    facts[i].communicates = std::ranges::find(view.work, Work::kCommunication) != view.work.end();
  });
  mark_empty_ranks(facts);
  facts_ = std::move(facts);
  for (RankView& view : views_) static_cast<RankFacts&>(view) = facts_[view.index];
}

std::shared_ptr<const RankView> Ranks::load(std::size_t rank) const {
  if (is_in_memory(rank)) return {std::shared_ptr<const RankView>(), kept_[rank]};
  return make_view(rank);
}

void Ranks::for_each(const std::function<void(const RankView&)>& job) const {
  system::for_each_index(size(), [&](std::size_t rank) { job(*load(rank)); });
}

const RankViews& Ranks::views() const {
  if (views_.size() < size()) throw std::logic_error("this needs all events in memory");
  return views_;
}

void Ranks::check_cancelled() const {
  if (stop_.stop_requested()) throw Error(ErrorCode::kAborted, "the analysis was cancelled.");
}

void Ranks::hide(std::size_t rank) {
  facts_[rank].is_shown = false;
  if (is_in_memory(rank)) kept_[rank]->is_shown = false;
}

void Ranks::narrow(std::function<void(RankView&)> change) {
  change_ = std::move(change);
  gather_facts(change_);
}

void Ranks::free_memory() {
  for (RankView& view : views_) view.forget_stages();
}

}  // namespace weft::analysis
