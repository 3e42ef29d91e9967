#include "profiler/analysis/classes.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "profiler/analysis/device_mark.h"

namespace weft::analysis {
namespace {

auto listing_order(const ClassedName& name) {
  const Work work = name.verdict.work;
  return std::tuple(work != Work::kCommunication, work != Work::kCompute, work != Work::kLocalCopy,
                    !name.verdict.by_user, -name.total_ns, name.label);
}

}  // namespace

std::vector<ClassedName> list_classes(const model::Run& run, Interval window) {
  const std::vector<LabelVerdicts> verdicts = judge_labels(run);
  const std::vector<RankWork> work = classify(run);
  std::map<std::tuple<model::LabelId, Basis, Work>, ClassedName> tally;
  for (std::size_t rank = 0; rank < work.size(); ++rank) {
    if (!is_shown(run.ranks[rank])) continue;
    const model::Events& events = run.ranks[rank].events;
    const Basis basis = work[rank].basis;
    for (std::size_t event = 0; event < events.size(); ++event) {
      const model::LabelId label = events.label[event];
      const Work kind = work[rank].events[event];
      const bool on_host = basis == Basis::kHost || (kind != Work::kNone && verdicts[label].host);
      const auto& verdict = on_host ? verdicts[label].host : verdicts[label].device;
      const Interval whole = interval_of(events, event);
      if (!verdict || !whole.touches(window)) continue;
      ClassedName& name = tally[{label, basis, kind}];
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

}  // namespace weft::analysis
