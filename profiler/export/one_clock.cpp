#include "profiler/export/one_clock.h"

#include <algorithm>

#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/device_mark.h"
#include "profiler/analysis/unprofiled.h"

namespace weft::writers {
namespace {

void move_to_aligned_clock(const analysis::RankCalls& clock, const model::LabelTable& labels,
                           model::Rank& rank) {
  const auto aligned = [&](std::int64_t ns) { return ns + clock.offset_at(ns); };
  std::vector<std::int64_t> starts = analysis::capture_starts(labels, rank);
  std::ranges::transform(starts, starts.begin(), aligned);
  if (starts.size() > 1) analysis::set_capture_starts(rank, starts);
  model::Events& events = rank.events;
  for (std::size_t event = 0; event < events.size(); ++event) {
    // Both ends follow a drifting clock, so that ranges still nest.
    const std::int64_t end_ns = aligned(events.end_ns(event));
    events.start_ns[event] = aligned(events.start_ns[event]);
    events.duration_ns[event] = end_ns - events.start_ns[event];
  }
  if (clock.clock_error_ns) {
    rank.attributes[model::attribute::kClockError] = std::to_string(*clock.clock_error_ns);
  }
}

}  // namespace

std::optional<model::Run> shown_on_one_clock(const model::Run& run) {
  if (run.ranks.size() < 2) return std::nullopt;
  const analysis::Collectives found = analysis::find_collectives(run, analysis::classify(run));
  const bool any_moves = std::ranges::any_of(found.ranks, [](const analysis::RankCalls& rank) {
    return rank.clock_offset_ns != 0 || !rank.drift.empty();
  });
  if (!any_moves && std::ranges::all_of(run.ranks, analysis::is_shown)) return std::nullopt;
  model::Run shown{run.name, run.kind, run.attributes, run.warnings};
  for (const model::Label& label : run.labels)
    shown.labels.intern(label.name, label.category, label.phase);
  for (std::size_t i = 0; i < run.ranks.size(); ++i) {
    if (!analysis::is_shown(run.ranks[i])) continue;
    shown.ranks.push_back(run.ranks[i]);
    if (any_moves) move_to_aligned_clock(found.ranks[i], run.labels, shown.ranks.back());
  }
  return shown;
}

}  // namespace weft::writers
