#include "profiler/analysis/whatif/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "profiler/analysis/whatif/edits.h"
#include "profiler/analysis/whatif/whatif.h"
#include "profiler/system/threads.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

/// Beyond this, a step of a second would take over a week.
constexpr double kLargestFactor = 1e6;

/// The indices of the ranks that `text` names, or of all.
std::vector<std::uint32_t> ranks_named(const model::Run& run, std::string_view option,
                                       std::string_view text) {
  const NumberList list(option, text);
  list.check_ranks(option, run);
  std::vector<std::uint32_t> ranks;
  for (std::uint32_t i = 0; i < run.ranks.size(); ++i) {
    if (list.empty() || (run.ranks[i].number && list.holds(*run.ranks[i].number)))
      ranks.push_back(i);
  }
  return ranks;
}

/// Events on a stream that are no work are left out: nothing says where they would fall.
model::Events predicted_events(const RankReplay& outcome) {
  const RankGraph& graph = *outcome.graph;
  const RankView& view = *graph.view;
  std::vector<std::optional<Interval>> times(view.events.size());
  for (NodeId id = 0; id < graph.first_host; ++id) {
    // A range on the host's own thread lasts until the host has waited, and so moves with the host.
    const EventId event = graph.nodes[id].event;
    if (!graph.driving_threads[view.events.track[event]])
      extend(times[event], outcome.schedule[id]);
  }
  model::Events events;
  model::ArgsReader args(view.events.args);
  for (EventId event = 0; event < times.size(); ++event) {
    if (!view.is_chosen(event) || (!times[event] && view.device_tracks()[view.events.track[event]]))
      continue;
    const Interval traced = graph.calls.aligned(view.time_of(event));
    const auto moved = [&](std::int64_t ns) {
      return outcome.scenario.host_time_ns(ns, outcome.schedule);
    };
    const Interval time =
        times[event] ? *times[event] : Interval{moved(traced.start_ns), moved(traced.end_ns)};
    events.append({view.events.label[event], view.events.track[event], time.start_ns,
                   std::max<std::int64_t>(time.length_ns(), 0), view.events.link[event]},
                  args.at(event));
  }
  events.args.seal();
  return events;
}

model::Rank predicted_rank(const RankReplay& outcome) {
  const RankView& view = *outcome.graph->view;
  model::Rank rank{view.rank.number, view.rank.attributes, view.rank.tracks,
                   predicted_events(outcome)};
  rank.attributes[model::attribute::kClockError] = "0";
  std::vector<std::int64_t> starts_ns = view.capture_starts_ns;
  for (std::int64_t& ns : starts_ns)
    ns = outcome.scenario.host_time_ns(ns + outcome.graph->calls.offset_at(ns), outcome.schedule);
  if (starts_ns.size() > 1) model::set_capture_starts(rank.attributes, starts_ns);
  return rank;
}

/// Only ranks on the host get back what overlap cost them.
OverlapCost overlap_cost_on_hosts(const Analysis& analysis) {
  if (std::ranges::all_of(analysis.ranks(), &RankFacts::on_device)) return {};
  std::vector<OverlappedWork> work(analysis.ranks().size());
  analysis.ranks().for_each(
      [&](const RankView& view) { work[view.index] = find_overlapped_work(view, kAllTime); });
  return find_overlap_cost(analysis, work, kAllTime);
}

}  // namespace

Scale parse_scale(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals != std::string_view::npos && equals > 0) {
    Scale scale{std::string(text.substr(0, equals))};
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data() + equals + 1, end, scale.factor);
    if (rest != end && *rest == '@') scale.ranks.assign(rest + 1, end);
    if (error == std::errc() && scale.factor >= 0 && scale.factor <= kLargestFactor &&
        (rest == end || !NumberList("--scale", scale.ranks).empty())) {
      return scale;
    }
  }
  throw Error(
      ErrorCode::kInvalidArgument,
      fmt::format("--scale {}: write WHAT=FACTOR or WHAT=FACTOR@RANKS, with a factor from 0 "
                  "to {:.0f}, as in communication=0.5 or data_loading=0@1.",
                  model::printable(text), kLargestFactor));
}

Replayed replay_with(const Analysis& analysis, const StepClock& clock, const Changes& changes) {
  const model::Run& run = analysis.run();
  Replayed outcome{.before_ns = clock.traced().mean_ns};
  Scenario scenario;
  std::vector<std::string> problems;  // By edit, for when it changes nothing.
  const auto add = [&](Edit edit, std::string problem) {
    scenario.push_back(std::move(edit));
    problems.push_back(std::move(problem));
  };
  // These come first, since they are worked out from the traced times.
  if (changes.fuse) {
    add(fuse_pairs(analysis),
        "--fuse: no exposed collective lies beside a GEMM that it shares a matrix with");
  }
  if (changes.bucket_bytes || changes.bandwidth_factor) {
    const Latencies latencies(analysis);
    if (changes.bucket_bytes) {
      add(resize_buckets(latencies, overlap_cost_on_hosts(analysis), *changes.bucket_bytes),
          "--bucket-mb: the trace has no gradient buckets of DDP's with another size");
    }
    if (changes.bandwidth_factor)
      add(scale_bandwidth(latencies, *changes.bandwidth_factor),
          "--bandwidth: nothing communicates");
    if (latencies.is_assumed) {
      outcome.warnings.push_back(
          {"assumed_latency", 1,
           "some collectives have only one size, so how much of their time is latency is assumed"});
    }
  }
  if (!changes.like_peers.empty()) {
    const std::vector<std::uint32_t> ranks = ranks_named(run, "--like-peers", changes.like_peers);
    LikePeers like = make_like_peers(analysis, ranks);
    add(std::move(like.edit), "");
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (!like.excesses[i].empty()) continue;
      outcome.warnings.push_back(
          {"nothing_changed", 1,
           fmt::format(
               "--like-peers: rank {} shares no collective with a rank that keeps its times",
               *run.ranks[ranks[i]].number)});
    }
  }
  if (changes.no_host_syncs)
    add({cut_host_syncs}, "--no-host-syncs: the host never waits for the device");
  for (const Scale& scale : changes.scales) {
    add({[scale](RankScenario& rank) { return scale_time(rank, scale.what, scale.factor); },
         ranks_named(run, "--scale", scale.ranks)},
        fmt::format("--scale: the trace has nothing that counts as {}, or has it in its name. Give "
                    "communication, compute, host, data_loading, or a name as `weft classes` "
                    "lists them",
                    scale.what));
  }
  outcome.predicted = std::move(clock.replay({std::move(scenario)})[0]);
  for (std::size_t i = 0; i < problems.size(); ++i) {
    if (outcome.predicted.changed[i] == 0 && !problems[i].empty())
      outcome.warnings.push_back({"nothing_changed", 1, problems[i]});
  }
  return outcome;
}

model::Run predicted_run(const Analysis& analysis, const Replayed& outcome) {
  const model::Run& traced = analysis.run();
  model::Run run{traced.name + "-predicted", traced.kind, traced.attributes, traced.warnings};
  run.attributes.erase(model::attribute::kBench);
  run.warn("predicted", "These times are predicted by a replay, not measured.");
  for (const model::Label& label : traced.labels)
    run.labels.intern(label.name, label.category, label.phase);
  run.ranks.resize(traced.ranks.size());
  system::for_each_index(run.ranks.size(), [&](std::uint32_t rank) {
    run.ranks[rank] = predicted_rank(RankReplay(analysis, outcome.predicted, rank));
  });
  return run;
}

}  // namespace weft::analysis
