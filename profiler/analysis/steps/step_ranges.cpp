#include "profiler/analysis/steps/step_ranges.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "profiler/analysis/args.h"
#include "profiler/system/threads.h"

namespace weft::analysis {
namespace {

/// What a label says about steps.
struct StepMark {
  bool is_step = false;
  std::optional<std::int64_t> number;
};

StepMark mark_named(std::string_view text, std::string_view name) {
  if (!text.starts_with(name)) return {};
  const std::string_view rest = text.substr(name.size());
  // PyTorch appends ", op_id = 17" to the ranges that it sends to NVTX.
  if (rest.empty() || rest.starts_with(", ") || rest.starts_with(": ")) return {true, std::nullopt};
  if (rest[0] != '#' && rest[0] != ' ') return {};
  std::int64_t number = 0;
  const char* end = rest.data() + rest.size();
  const auto parsed = std::from_chars(rest.data() + 1, end, number);
  if (parsed.ec != std::errc() || number < 0) return {};
  return {parsed.ptr == end || *parsed.ptr == ',' || *parsed.ptr == ':', number};
}

/// Inference servers put a range around each forward pass.
StepMark mark_forward_pass(std::string_view text) {
  const bool is_sglangs = text.starts_with("step[") && text.find(']') != text.npos;
  const bool is_vllms = text.starts_with("execute_") && text.find(")_generation_") != text.npos;
  if (is_sglangs || is_vllms) return {true, std::nullopt};
  return mark_named(text, "[Executor] _forward_step");  // TensorRT-LLM
}

struct StepRule {
  std::vector<StepMark> marks;  ///< By label.
  bool main_thread_only = false;
  bool is_served = false;
  bool needs_step_num = false;  ///< JAX's StepTraceAnnotation has any name, and this arg.

  std::ptrdiff_t names() const { return std::ranges::count(marks, true, &StepMark::is_step); }
};

StepRule step_rule(const model::Run& run, const Roles& roles, std::string_view name) {
  const auto rule_from = [&](const auto& mark_of) {
    StepRule rule;
    for (model::LabelId id = 0; id < roles.size(); ++id) {
      rule.marks.push_back(roles[id].is_range() ? mark_of(run.labels[id].name, roles[id])
                                                : StepMark{});
    }
    return rule;
  };
  if (has_bench_steps(run, name)) {
    StepRule rule = rule_from([](auto&, const Role& role) { return StepMark{role.is_wefts()}; });
    rule.main_thread_only = true;
    return rule;
  }
  StepRule named = rule_from(
      [&](auto& text, auto&) { return mark_named(text, name.empty() ? "ProfilerStep" : name); });
  if (!name.empty() || named.names() > 1) return named;
  // A server's profiler may make one step of the whole capture.
  StepRule passes = rule_from([](auto& text, auto&) { return mark_forward_pass(text); });
  passes.is_served = true;
  if (passes.names() > 0) return passes;
  if (named.names() > 0) return named;
  StepRule rule =
      rule_from([](auto&, const Role& role) { return StepMark{role.category == Category::kNone}; });
  rule.needs_step_num = true;
  return rule;
}

std::optional<std::int64_t> step_num_in(std::string_view args) {
  if (args.find(R"("step_num")") == args.npos) return std::nullopt;
  return parse_count(Fields(args).text("step_num"));
}

std::vector<Step> list_steps(const RankView& view, const StepRule& rule) {
  const model::Events& events = view.events;
  model::ArgsReader args(events.args);
  std::vector<EventId> ranges;
  std::map<EventId, std::int64_t> numbers;
  for (EventId event = 0; event < events.size(); ++event) {
    const StepMark& mark = rule.marks[events.label[event]];
    if (!mark.is_step) continue;
    if (view.on_device() && view.work[event] != Work::kNone) continue;
    const model::Track& track = view.rank.tracks[events.track[event]];
    if (rule.main_thread_only && track.thread_id != track.process_id) continue;
    const auto number = mark.number ? mark.number : step_num_in(args.at(event));
    if (rule.needs_step_num && !number) continue;
    ranges.push_back(event);
    if (number) numbers.emplace(event, *number);
  }
  sort_outermost_first(events, ranges);
  std::vector<Step> steps;
  for (const EventId range : ranges) {
    if (!steps.empty() && events.end_ns(range) <= steps.back().host.end_ns) continue;
    const auto stated = numbers.find(range);
    steps.push_back({.number = stated == numbers.end() ? std::ssize(steps) : stated->second,
                     .range = range,
                     .host = interval_of(events, range)});
  }
  return steps;
}

/// Whether the rank has host threads of any process but `process`.
bool has_other_host(const RankView& view, std::string_view process) {
  const model::Rank& rank = view.rank;
  std::vector<bool> is_known = view.device_tracks();
  for (std::size_t track = 0; track < is_known.size(); ++track) {
    const model::Track& own = rank.tracks[track];
    if (own.process_id == process || own.process_name.find("/device:") != std::string::npos) {
      is_known[track] = true;
    }
  }
  return !std::ranges::all_of(view.events.track, [&](auto track) { return is_known[track]; });
}

/// One process can drive several devices, and only one of their ranks has its ranges.
void share_step_ranges(const Ranks& ranks, const StepRule& rule, const CompleteSteps& complete,
                       std::vector<RankSteps>& found) {
  const auto file_of = [&](std::size_t rank) {
    return model::rank_attribute(ranks.run().ranks[rank], model::attribute::kFile);
  };
  std::map<std::string_view, std::size_t> lenders;  // By file.
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!file_of(i).empty() && !found[i].steps.empty()) lenders.emplace(file_of(i), i);
  }
  system::for_each_index(found.size(), [&](std::size_t i) {
    const auto lender = lenders.find(file_of(i));
    if (!found[i].steps.empty() || lender == lenders.end()) return;
    const auto host = ranks.load(lender->second);
    const auto view = ranks.load(i);
    std::vector<Step> steps = list_steps(*host, rule);
    if (has_other_host(*view, host->rank.tracks[host->events.track[steps[0].range]].process_id))
      return;
    for (Step& step : steps) step.range = kNoEvent;
    found[i].steps = std::move(steps);
    complete(*view, found[i]);
  });
}

}  // namespace

bool has_bench_steps(const model::Run& run, std::string_view name) {
  return name.empty() && run.attributes.contains(model::attribute::kBench);
}

Steps find_step_ranges(const Ranks& ranks, std::string_view name, const CompleteSteps& complete) {
  const StepRule rule = step_rule(ranks.run(), ranks.roles(), name);
  Steps found{std::vector<RankSteps>(ranks.size()), rule.is_served};
  ranks.for_each([&](const RankView& view) {
    RankSteps& own = found.ranks[view.index];
    own.steps = list_steps(view, rule);
    if (!own.steps.empty()) complete(view, own);
  });
  if (!has_bench_steps(ranks.run(), name)) share_step_ranges(ranks, rule, complete, found.ranks);
  return found;
}

}  // namespace weft::analysis
