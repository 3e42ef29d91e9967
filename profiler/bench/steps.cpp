#include "profiler/bench/steps.h"

namespace weft::bench {
namespace {

constexpr std::string_view kStepPrefix = "bench: ";

}  // namespace

Step::Step(const std::string& what) {
  set_annotations_enabled(true);
  range_.emplace((std::string(kStepPrefix) + what).c_str());
  set_annotations_enabled(false);
}

void drop_steps(model::Run& run) {
  for (model::Rank& rank : run.ranks) {
    const model::Events& all = rank.events;
    model::Events kept;
    model::ArgsReader args(all.args);
    for (model::EventId i = 0; i < all.size(); ++i) {
      if (run.labels[all.label[i]].name.starts_with(kStepPrefix)) continue;
      kept.append({all.label[i], all.track[i], all.start_ns[i], all.duration_ns[i], all.link[i]},
                  args.at(i));
    }
    kept.args.seal();
    rank.events = std::move(kept);
  }
}

}  // namespace weft::bench
