#include "profiler/analysis/figures/classes.h"

#include <fmt/format.h>
#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>
#include "profiler/analysis/ranks/work.h"

namespace weft::analysis {
namespace {

auto listing_order(const ClassedName& name) {
  const Work work = name.verdict.work;
  return std::tuple(work != Work::kCommunication, work != Work::kCompute, work != Work::kLocalCopy,
                    !name.verdict.by_user, -name.total_ns, name.label);
}

}  // namespace

std::vector<ClassedName> list_classes(const Analysis& analysis) {
  std::map<std::tuple<model::LabelId, Basis, Work>, ClassedName> tally;
  for (const RankFacts& rank : analysis.ranks()) {
    if (!rank.is_shown) continue;
    const auto loaded = analysis.ranks().load(rank.index);
    const RankView& view = *loaded;
    const Interval window = analysis.on_own_clock(view.index, analysis.window());
    for (EventId event = 0; event < view.work.size(); ++event) {
      const model::LabelId label = view.events.label[event];
      const Work kind = view.work[event];
      const Verdict* verdict = verdict_of(view, event);
      const Interval whole = view.time_of(event);
      if (verdict == nullptr || !whole.touches(window) || !view.is_chosen(event)) continue;
      ClassedName& name = tally[{label, view.basis, kind}];
      if (name.calls++ == 0) {
        name.label = label;
        const char* why =
            kind == Work::kNone ? "inside communication" : "part of a collective, says the trace";
        name.verdict = kind == verdict->work ? *verdict : Verdict{kind, why};
      }
      name.total_ns += std::min(whole.clipped_to(window).length_ns(),
                                std::numeric_limits<std::int64_t>::max() - name.total_ns);
    }
  }
  std::vector<ClassedName> names;
  names.reserve(tally.size());
  for (auto& entry : tally) names.push_back(std::move(entry.second));
  std::stable_sort(names.begin(), names.end(), [](const ClassedName& a, const ClassedName& b) {
    return listing_order(a) < listing_order(b);
  });
  return names;
}

std::vector<model::Warning> describe_rules(const Rules& rules, const Analysis& analysis) {
  if (rules.empty()) return {};
  std::set<std::string_view> followed;
  for (const RankFacts& rank : analysis.ranks()) {
    const auto view = analysis.ranks().load(rank.index);
    for (EventId event = 0; event < view->work.size(); ++event) {
      const Verdict* verdict = verdict_of(*view, event);
      if (verdict != nullptr && verdict->by_user) followed.insert(verdict->rule);
    }
  }
  std::vector<model::Warning> warnings;
  for (const Rule& rule : rules) {
    const std::string line = rule.text();
    if (followed.contains(line)) {
      model::add_warning(warnings, "user_rule",
                         fmt::format("The figures follow the rule \"{}\".", line));
    } else {
      model::add_warning(
          warnings, "unused_rule",
          fmt::format("The rule \"{}\" classes nothing. `weft classes` lists names.", line));
    }
  }
  return warnings;
}

}  // namespace weft::analysis
