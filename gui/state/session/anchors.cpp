#include "gui/state/session/anchors.h"

#include <fmt/format.h>

#include <map>

#include "storage/model/text.h"

namespace weft::gui {
namespace {

std::string name_by_size(const analysis::Collectives& collectives, analysis::Interval span) {
  for (const analysis::Collective& collective : collectives.matched) {
    if (collective.bytes && collective.time.touches(span))
      return model::format_bytes(*collective.bytes) + " calls";
  }
  return "the first call";
}

}  // namespace

std::vector<Anchor> pair_steps(const Document& before, const Document& after) {
  const std::vector<timeline::StepMark>& earlier = before.landmarks().steps;
  const std::vector<timeline::StepMark>& later = after.landmarks().steps;
  std::map<std::int64_t, analysis::Interval> later_by_number;
  for (const timeline::StepMark& step : later) later_by_number.emplace(step.number, step.span);
  std::vector<Anchor> anchors;
  for (const timeline::StepMark& step : earlier) {
    const auto same = later_by_number.find(step.number);
    if (same == later_by_number.end()) continue;
    anchors.push_back({fmt::format("step {}", step.number), step.span, same->second});
  }
  const std::size_t in_order = anchors.empty() ? std::min(earlier.size(), later.size()) : 0;
  for (std::size_t i = 0; i < in_order; ++i) {
    anchors.push_back({fmt::format("steps {} and {}", earlier[i].number, later[i].number),
                       earlier[i].span, later[i].span});
  }
  anchors.push_back({"first work", before.landmarks().work_extent, after.landmarks().work_extent});
  return anchors;
}

std::vector<Anchor> pair_forms(const Document& document) {
  const model::Run& run = document.run;
  const analysis::Report* report = document.report();
  if (report == nullptr || report->ranks.empty()) return {};
  if (!run.attributes.contains(model::attribute::kBench)) return {};
  std::map<std::int64_t, std::string_view> forms;
  for (const analysis::StepBreakdown& step : report->ranks.front().steps) {
    forms[step.number] = run.labels[run.ranks.front().events.label[step.range]].name;
  }
  const std::vector<timeline::StepMark>& steps = document.landmarks().steps;
  std::vector<Anchor> anchors;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (forms[steps[i - 1].number] != "unfused" || forms[steps[i].number] != "fused") continue;
    anchors.push_back(
        {name_by_size(*report->collectives, steps[i].span), steps[i - 1].span, steps[i].span});
  }
  return anchors;
}

std::optional<Counterpart> find_counterpart(const std::string& name,
                                            const std::vector<store::RunInfo>& runs) {
  for (const bool wants_unfused : {true, false}) {
    const std::string_view own = wants_unfused ? "-fused" : "-unfused";
    const std::size_t at = name.rfind(own);
    if (at == std::string::npos) continue;
    const std::string other =
        std::string(name).replace(at, own.size(), wants_unfused ? "-unfused" : "-fused");
    for (const store::RunInfo& run : runs) {
      if (run.name == other) return Counterpart{other, wants_unfused};
    }
  }
  return std::nullopt;
}

}  // namespace weft::gui
