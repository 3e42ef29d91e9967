#include <fmt/format.h>
#include <imgui.h>

#include "gui/draw/controls.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"
#include "profiler/analysis/words.h"
#include "profiler/timeline/labels.h"

namespace weft::gui {
namespace {

constexpr float kLeverNameWidth = 120;

void put_slider(const App& app, const std::string& name, float& factor) {
  ImGui::PushID(&factor);
  ImGui::AlignTextToFramePadding();
  put_line(name, factor == 1 ? app.theme.text : app.theme.accent, Font::kBody, kLeverNameWidth - 8);
  ImGui::SameLine(kLeverNameWidth);
  ImGui::SetNextItemWidth(-48);
  // The grab would hide the figure, so that goes beside it.
  ImGui::SliderFloat("##factor", &factor, 0, Levers::kLargestFactor, "",
                     ImGuiSliderFlags_NoInput | ImGuiSliderFlags_NoRoundToFormat);
  if (ImGui::IsItemActive()) {
    constexpr float kNotches = 20;  // To a unit: few enough that 1 can be hit again.
    factor = std::round(factor * kNotches) / kNotches;
  }
  if (ImGui::IsItemClicked(ImGuiMouseButton_Right)) factor = 1;
  ImGui::SameLine();
  put_text(fmt::format("×{:.2f}", factor), factor == 1 ? app.theme.muted_text : app.theme.text,
           Font::kBody, -1);
  ImGui::PopID();
}

void put_sliders(const App& app, Levers& levers) {
  constexpr std::array kNames = {"Communication", "Compute", "Host", "Data loading"};
  for (std::size_t i = 0; i < kNames.size(); ++i) put_slider(app, kNames[i], levers.factors[i]);
  std::string_view name = levers.pattern;
  if (name.starts_with('^') && name.ends_with('$')) name = name.substr(1, name.size() - 2);
  ImGui::BeginDisabled(levers.pattern.empty());
  put_slider(app, name.empty() ? "Select an event" : timeline::short_name(name),
             levers.factors.back());
  ImGui::EndDisabled();
}

void put_switches(WhatIf& what_if) {
  Levers& levers = what_if.levers;
  const std::string rank = levers.rank ? fmt::format("rank {}", *levers.rank) : "a selected rank";
  ImGui::BeginDisabled(!levers.rank);
  ImGui::Checkbox(("Scale only " + rank + "###only").c_str(), &levers.only_rank);
  ImGui::Checkbox(("Make " + rank + " like its peers###peers").c_str(), &levers.like_peers);
  ImGui::EndDisabled();
  ImGui::Checkbox("No host syncs", &levers.no_host_syncs);
  ImGui::BeginDisabled(levers.flags().empty());
  if (ImGui::Button("Reset")) what_if.reset();
  ImGui::EndDisabled();
}

void put_time(const App& app, const std::string& title, const std::string& time, Color color) {
  ImGui::BeginGroup();
  put_text(title, app.theme.muted_text, Font::kSmall, -1);
  put_text(time, color, Font::kTitle, -1);
  ImGui::EndGroup();
}

void put_prediction(App& app, const WhatIf& what_if, const analysis::Report& report) {
  const Theme& theme = app.theme;
  const analysis::Replayed* outcome = what_if.outcome();
  const std::string noun = step_noun(report);
  put_time(app, "Traced " + noun, model::format_duration(report.step_ns), theme.text);
  ImGui::SameLine(110);
  if (outcome == nullptr) {
    put_time(app, "Predicted " + noun, what_if.is_busy() ? "…" : "-", theme.muted_text);
    if (!what_if.error().empty()) return put_sentences(what_if.error(), theme.alert_text);
    return put_sentences(what_if.is_busy() ? "Working out what waits for what…"
                                           : "Move a slider to replay the run with that time "
                                             "scaled. A right click puts it back.",
                         theme.muted_text);
  }
  const std::int64_t gain_ns = outcome->before_ns - outcome->predicted.times.mean_ns;
  put_time(app, "Predicted " + noun, model::format_duration(outcome->predicted.times.mean_ns),
           gain_ns < 0 ? theme.alert_text : theme.accent);
  put_sentences(
      gain_ns == 0
          ? "No change, by a replay."
          : fmt::format("{} ({}) {}, by a replay.", model::format_duration(std::abs(gain_ns)),
                        analysis::percent_text(static_cast<double>(std::abs(gain_ns)),
                                               static_cast<double>(outcome->before_ns)),
                        gain_ns > 0 ? "shorter" : "longer"),
      theme.text);
  const std::string command = app.session.what_if_command();
  if (ImGui::Button("Copy")) ImGui::SetClipboardText(command.c_str());
  ImGui::SameLine();
  put_line(model::printable(command), theme.muted_text, Font::kBody,
           ImGui::GetContentRegionAvail().x);
  for (const model::Warning& warning : outcome->warnings) {
    put_sentences(model::printable(warning.message), theme.alert_text);
  }
}

}  // namespace

void draw_what_if(App& app, const Rect& area) {
  constexpr float kSwitchesWidth = 264;
  constexpr float kNarrowestInColumns = 780;
  begin_page("what if", app, area);
  if (const analysis::Report* report = report_or_placeholder(app, app.session.open_view())) {
    WhatIf& what_if = app.session.what_if();
    what_if.follow_selection();
    app.session.open_view().document().replay();  // So that it is there when a slider first moves.
    const float width = ImGui::GetContentRegionAvail().x;
    const bool has_columns = width >= kNarrowestInColumns;
    ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {8, 3});
    ImGui::BeginChild("sliders", {has_columns ? (width - kSwitchesWidth) / 2 : 0.58F * width, 0});
    put_sliders(app, what_if.levers);
    if (has_columns) {
      ImGui::EndChild();
      ImGui::SameLine(0, 16);
      ImGui::BeginChild("switches", {kSwitchesWidth, 0});
    }
    put_switches(what_if);
    ImGui::EndChild();
    ImGui::SameLine();
    ImGui::BeginChild("prediction");
    put_prediction(app, what_if, *report);
    ImGui::EndChild();
    ImGui::PopStyleVar();
  }
  ImGui::End();
}

}  // namespace weft::gui
