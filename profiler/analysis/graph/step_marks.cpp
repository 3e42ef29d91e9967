#include "profiler/analysis/graph/step_marks.h"

#include <algorithm>

namespace weft::analysis {
namespace {

/// With no host in the graph, a step lasts from its work to the next one's.
std::vector<Interval> device_marks(const std::vector<Step>& steps, std::vector<Interval> work) {
  const auto works = [&](std::size_t i) { return work[i].start_ns != kAllTime.end_ns; };
  for (std::size_t i = 0; i + 1 < steps.size(); ++i) {
    if (steps[i].has_next && works(i) && works(i + 1)) work[i].end_ns = work[i + 1].start_ns;
  }
  return work;
}

/// The moments of work that can bound a step. Others on their streams enclose the rest.
struct WorkMoments {
  std::vector<std::vector<Moment>> starts;  ///< By step, as is the next.
  std::vector<std::vector<Moment>> ends;
  std::vector<Moment> earlier_ends;  ///< Of the work that was launched before any step's.
};

WorkMoments list_work_moments(const RankScenario& scenario, bool has_steps, Interval window) {
  const RankGraph& graph = scenario.graph();
  const std::size_t count = has_steps ? graph.steps.steps.size() : 1;
  WorkMoments moments{std::vector<std::vector<Moment>>(count),
                      std::vector<std::vector<Moment>>(count)};
  const auto step_of = [&](NodeId id) -> StepIndex {
    if (has_steps) return graph.nodes[id].step;
    return graph.view->time_of(graph.nodes[id].event).touches(window) ? 0 : kNoStep;
  };
  std::vector<bool> is_followed(graph.first_host);
  for (NodeId id = 0; id < graph.first_host; ++id) {
    const StepIndex step = step_of(id);
    if (step == kNoStep) continue;
    bool follows = false;
    for (const Edge& edge : graph.edges_to(id)) {
      if (edge.kind == EdgeKind::kStreamOrder && edge.lag_ns >= 0 && scenario.holds(edge) &&
          !graph.nodes[id].is_fixed && step_of(edge.from) == step) {
        is_followed[edge.from] = follows = true;
      }
    }
    if (!follows && (graph.nodes[id].is_main || !has_steps)) moments.starts[step].push_back({id});
  }
  bool is_begun = false;
  for (NodeId id = 0; id < graph.first_host; ++id) {
    const StepIndex step = step_of(id);
    is_begun |= step != kNoStep;
    if (!is_begun) moments.earlier_ends.push_back({id, scenario.length_ns(id)});
    if (step != kNoStep && !is_followed[id])
      moments.ends[step].push_back({id, scenario.length_ns(id)});
  }
  return moments;
}

}  // namespace

StepMarks::StepMarks(const RankScenario& scenario, std::optional<Interval> span, Interval window)
    : steps_(span ? nullptr : &scenario.graph().steps.steps),
      on_device_(scenario.view().on_device()),
      has_host_(scenario.graph().host_node_at(0) != kNoNode) {
  Reducer reducer(scenario);
  const auto earliest_of = [&](std::span<const Moment> moments) {
    Earliest vertices;
    for (const Moment& moment : moments) vertices.push_back(reducer.latest_of({&moment, 1}));
    return vertices;
  };
  const WorkMoments work = list_work_moments(scenario, !span, window);
  earlier_work_end_ = reducer.latest_of(work.earlier_ends);
  for (std::size_t i = 0; i < work.starts.size(); ++i) {
    const auto host_of = [&](const Step& step) {
      return scenario.graph().calls.aligned(
          {step.host.start_ns, step.has_next ? step.owns_until_ns : step.host.end_ns});
    };
    const Interval host = span ? *span : host_of((*steps_)[i]);
    bounds_.push_back({earliest_of(work.starts[i]), reducer.latest_of(work.ends[i]),
                       earliest_of(scenario.host_moments(host.start_ns)),
                       earliest_of(scenario.host_moments(host.end_ns))});
  }
  reduced_ = std::make_shared<const ReducedRank>(std::move(reducer).finish());
}

void StepMarks::put_away(system::ScratchFile& file) {
  extent_ = file.append(*std::exchange(reduced_, nullptr));
  file_ = &file;
}

std::shared_ptr<const ReducedRank> StepMarks::reduced() const {
  return reduced_ ? reduced_ : std::make_shared<const ReducedRank>(file_->read(extent_));
}

std::vector<Interval> StepMarks::read(const std::vector<std::int64_t>& times_ns) const {
  const auto time_of = [&](const Earliest& vertices) {
    std::int64_t time_ns = kAllTime.end_ns;
    for (const Vertex vertex : vertices) time_ns = std::min(time_ns, times_ns[vertex]);
    return time_ns;
  };
  std::vector<Interval> work;
  std::vector<Interval> host;
  for (const Bounds& bounds : bounds_) {
    work.push_back({time_of(bounds.first_work), times_ns[bounds.work_end]});
    host.push_back({time_of(bounds.host_start), time_of(bounds.host_end)});
  }
  if (steps_ == nullptr) {
    if (on_device_) return work;
    return {
        {std::min(work[0].start_ns, host[0].start_ns), std::max(work[0].end_ns, host[0].end_ns)}};
  }
  const std::vector<Step>& steps = *steps_;
  if (!has_host_) return device_marks(steps, std::move(work));
  std::int64_t free_ns = times_ns[earlier_work_end_];
  std::vector<Interval> found(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    const bool follows =
        i > 0 && steps[i - 1].has_next && steps[i - 1].owns_until_ns == step.host.start_ns;
    // A step that waits behind work that is not in the graph starts with its own.
    const bool is_queued =
        !follows && step.time.start_ns > step.host.start_ns && work[i].start_ns != kAllTime.end_ns;
    found[i].start_ns = host[i].start_ns;
    if (!follows && step.has_next && work[i].end_ns != kAllTime.start_ns) {
      // The step before the first is taken to outlast its host as this one does.
      const std::int64_t lead_ns = work[i].end_ns - host[i].end_ns;
      free_ns = std::max(free_ns, found[i].start_ns + lead_ns);
    }
    if (on_device_) {
      found[i].start_ns = std::max(
          found[i].start_ns, is_queued ? work[i].start_ns : std::min(work[i].start_ns, free_ns));
    }
    if (follows) found[i - 1].end_ns = found[i].start_ns;
    found[i].end_ns = std::max(host[i].end_ns, work[i].end_ns);
    free_ns = std::max(free_ns, work[i].end_ns);
  }
  return found;
}

}  // namespace weft::analysis
