#include "profiler/export/flows.h"

#include <algorithm>
#include <tuple>

#include "profiler/analysis/ranks/launches.h"

namespace weft::writers {
namespace {

/// What Kineto calls an arrow from a launch to its work.
constexpr std::string_view kLaunchFlow = "ac2g";

/// The source's flow events, with those of one flow together and in order.
std::vector<model::EventId> sorted_flow_points(const model::Events& events,
                                               const model::LabelTable& labels) {
  std::vector<model::EventId> points;
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (is_flow(labels[events.label[event]].phase)) points.push_back(event);
  }
  const auto key = [&](model::EventId event) {
    const model::Label& label = labels[events.label[event]];
    return std::tie(events.link[event], label.category, events.start_ns[event], label.phase);
  };
  std::stable_sort(points.begin(), points.end(), [&](auto a, auto b) { return key(a) < key(b); });
  return points;
}

}  // namespace

std::vector<ViewerFlow> find_flows(const analysis::RankView& view) {
  const model::Events& events = view.events;
  const model::LabelTable& labels = view.run.labels;
  std::vector<ViewerFlow> flows;
  for (model::EventId event = 0; event < events.size(); ++event) {
    const model::EventId launch = view.launch_of(event);
    if (launch == analysis::kNoEvent || launch == event) continue;
    flows.push_back({0, launch, event, kLaunchFlow});
  }

  const std::vector<model::EventId> points = sorted_flow_points(events, labels);
  if (points.empty()) return flows;
  const analysis::Nesting nesting(view, points);
  for (std::size_t i = 1; i < points.size(); ++i) {
    const model::Label& tail = labels[events.label[points[i - 1]]];
    const model::Label& head = labels[events.label[points[i]]];
    if (events.link[points[i - 1]] != events.link[points[i]] || tail.category != head.category ||
        tail.phase == model::Phase::kFlowEnd || head.phase == model::Phase::kFlowStart) {
      continue;
    }
    const model::EventId from = nesting.parent(points[i - 1]);
    const model::EventId to = nesting.parent(points[i]);
    if (from == analysis::kNoEvent || to == analysis::kNoEvent || from == to) continue;
    if (view.launch_of(to) == analysis::kNoEvent) flows.push_back({0, from, to, head.category});
  }
  return flows;
}

}  // namespace weft::writers
