#include "profiler/analysis/step_ranges.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "profiler/analysis/collectives/fields.h"
#include "profiler/analysis/launches.h"
#include "profiler/analysis/parallel.h"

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

template <typename MarkOf>
StepRule step_rule_from(const model::Run& run, const MarkOf& mark_of) {
  StepRule rule;
  for (const model::Label& label : run.labels) {
    // The device's copy of a range has the range's name.
    const bool is_range = model::is_slice(label.phase) && label.category != "gpu_user_annotation";
    rule.marks.push_back(is_range ? mark_of(label) : StepMark{});
  }
  return rule;
}

StepRule step_rule(const model::Run& run, std::string_view name) {
  if (has_bench_steps(run, name)) {
    StepRule rule = step_rule_from(
        run, [](const auto& label) { return StepMark{label.category.starts_with("weft_")}; });
    rule.main_thread_only = true;
    return rule;
  }
  StepRule named = step_rule_from(run, [&](const auto& label) {
    return mark_named(label.name, name.empty() ? "ProfilerStep" : name);
  });
  if (!name.empty() || named.names() > 1) return named;
  // A server's profiler may make one step of the whole capture.
  StepRule passes =
      step_rule_from(run, [](const auto& label) { return mark_forward_pass(label.name); });
  passes.is_served = true;
  if (passes.names() > 0) return passes;
  if (named.names() > 0) return named;
  StepRule rule =
      step_rule_from(run, [](const auto& label) { return StepMark{label.category.empty()}; });
  rule.needs_step_num = true;
  return rule;
}

std::optional<std::int64_t> step_num_in(std::string_view args) {
  if (args.find(R"("step_num")") == args.npos) return std::nullopt;
  return parse_count(Fields(args).text("step_num"));
}

std::vector<Step> list_steps(const model::Rank& rank, const RankWork& work, const StepRule& rule) {
  const model::Events& events = rank.events;
  model::ArgsReader args(events.args);
  std::vector<model::EventId> ranges;
  std::map<model::EventId, std::int64_t> numbers;
  for (model::EventId event = 0; event < events.size(); ++event) {
    const StepMark& mark = rule.marks[events.label[event]];
    if (!mark.is_step) continue;
    if (work.basis == Basis::kDevice && work.events[event] != Work::kNone) continue;
    const model::Track& track = rank.tracks[events.track[event]];
    if (rule.main_thread_only && track.thread_id != track.process_id) continue;
    const auto number = mark.number ? mark.number : step_num_in(args.at(event));
    if (rule.needs_step_num && !number) continue;
    ranges.push_back(event);
    if (number) numbers.emplace(event, *number);
  }
  sort_outermost_first(events, ranges);
  std::vector<Step> steps;
  for (const model::EventId range : ranges) {
    if (!steps.empty() && events.end_ns(range) <= steps.back().host.end_ns) continue;
    const auto stated = numbers.find(range);
    steps.push_back({.number = stated == numbers.end() ? std::ssize(steps) : stated->second,
                     .range = range,
                     .host = interval_of(events, range)});
  }
  return steps;
}

/// Whether the rank has host threads of any process but `process`.
bool has_other_host(const model::Run& run, std::size_t index, const RankWork& work,
                    std::string_view process) {
  const model::Rank& rank = run.ranks[index];
  std::vector<bool> is_known = find_device_tracks(rank, run.labels, work);
  for (std::size_t track = 0; track < is_known.size(); ++track) {
    const model::Track& own = rank.tracks[track];
    if (own.process_id == process || own.process_name.find("/device:") != std::string::npos) {
      is_known[track] = true;
    }
  }
  return !std::ranges::all_of(rank.events.track, [&](auto track) { return is_known[track]; });
}

/// One process can drive several devices, and only one of their ranks has its ranges.
void share_step_ranges(const model::Run& run, const std::vector<RankWork>& work,
                       std::vector<std::vector<Step>>& steps) {
  std::map<std::string_view, std::size_t> lenders;  // By file.
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::string_view file = model::rank_attribute(run.ranks[i], model::attribute::kFile);
    if (!file.empty() && !steps[i].empty()) lenders.emplace(file, i);
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto lender = lenders.find(model::rank_attribute(run.ranks[i], model::attribute::kFile));
    if (!steps[i].empty() || lender == lenders.end()) continue;
    const model::Rank& host = run.ranks[lender->second];
    const model::Track& thread = host.tracks[host.events.track[steps[lender->second][0].range]];
    if (has_other_host(run, i, work[i], thread.process_id)) continue;
    steps[i] = steps[lender->second];
    for (Step& step : steps[i]) step.range = kNoEvent;
  }
}

}  // namespace

bool has_forward_passes(const model::Run& run, std::string_view name) {
  return step_rule(run, name).is_served;
}

bool has_bench_steps(const model::Run& run, std::string_view name) {
  return name.empty() && run.attributes.contains(model::attribute::kBench);
}

std::vector<std::vector<Step>> find_step_ranges(const model::Run& run,
                                                const std::vector<RankWork>& work,
                                                std::string_view name) {
  const StepRule rule = step_rule(run, name);
  std::vector<std::vector<Step>> steps(work.size());
  for_each_index(work.size(),
                 [&](std::size_t i) { steps[i] = list_steps(run.ranks[i], work[i], rule); });
  if (!has_bench_steps(run, name)) share_step_ranges(run, work, steps);
  return steps;
}

}  // namespace weft::analysis
