#include <fmt/format.h>
#include <imgui.h>

#include "gui/draw/fonts.h"
#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"
#include "profiler/analysis/findings/findings.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

using timeline::Font;

/// Returns whether it was clicked.
bool put_finding(const App& app, const analysis::Finding& finding, std::int64_t step_ns,
                 bool is_shown) {
  constexpr float kCostWidth = 112;
  constexpr float kPadding = 5;
  const timeline::Theme& theme = app.theme;
  const ImVec2 from = ImGui::GetCursorScreenPos();
  const float width = ImGui::GetContentRegionAvail().x;
  // The background goes beneath text whose height is known only once it is drawn.
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.ChannelsSplit(2);
  list.ChannelsSetCurrent(1);
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {0, 2});
  ImGui::SetCursorScreenPos({from.x + 8, from.y + kPadding});
  ImGui::BeginGroup();
  put_text(model::format_duration(finding.gain_ns), theme.alert_text, Font::kBold);
  put_text(
      analysis::percent_text(static_cast<double>(finding.gain_ns), static_cast<double>(step_ns)) +
          ", " + analysis::certainty_name(finding.certainty),
      theme.muted_text, Font::kSmall);
  ImGui::EndGroup();
  const float cost_bottom = ImGui::GetItemRectMax().y;
  ImGui::SetCursorScreenPos({from.x + kCostWidth, from.y + kPadding});
  ImGui::BeginGroup();
  put_sentences(finding.message, theme.text, width - kCostWidth - kPadding);
  put_sentences(finding.advice, theme.muted_text, width - kCostWidth - kPadding);
  ImGui::EndGroup();
  const ImVec2 to = {from.x + width, std::max(cost_bottom, ImGui::GetItemRectMax().y) + kPadding};

  ImGui::SetCursorScreenPos(from);
  const bool is_clicked = ImGui::InvisibleButton("finding", {width, to.y - from.y});
  if (ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  const ImGuiCol lit = ImGui::IsItemHovered() ? ImGuiCol_HeaderHovered : ImGuiCol_Header;
  list.ChannelsSetCurrent(0);
  list.AddRectFilled(
      from, to, is_shown || ImGui::IsItemHovered() ? ImGui::GetColorU32(lit) : packed(theme.panel),
      4);
  list.ChannelsMerge();
  ImGui::Dummy({0, 0});
  ImGui::PopStyleVar();
  return is_clicked;
}

void put_findings(App& app, const View& view, const analysis::Report& report) {
  Inspector& inspector = app.session.inspector();
  const std::vector<std::size_t> listed = inspector.listed_findings();
  const std::string step =
      fmt::format("the {} ({})", step_noun(report), model::format_duration(report.step_ns));
  if (view.document().whole) {
    put_text(
        "Only findings that the whole run has too are listed. Go back to all ranks for the rest.",
        app.theme.muted_text);
  } else if (view.document().lacks_ranks) {
    put_text("A wait for a rank that is not loaded passes for a slow transfer here.",
             app.theme.alert_text);
  } else if (report.path.steps.empty()) {
    put_placeholder(app, "No findings", "The run has no whole step, nor any work to replay.");
  } else if (listed.empty()) {
    put_text(
        fmt::format("Nothing is worth more than {:.0f}% of {}.", 100 * analysis::kLeastGain, step),
        app.theme.text, Font::kBold, -1);
    ImGui::SameLine();
    put_text("Path shows where the time goes.", app.theme.muted_text);
  }
  if (listed.empty()) {
    if (report.collectives->matched.empty()) return;
    if (const auto row =
            put_table("collectives", app, inspector.collectives(), view.selection().collective)) {
      inspector.show_collective(*row);
    }
    return;
  }
  for (const std::size_t i : listed) {
    ImGui::PushID(static_cast<int>(i));
    if (put_finding(app, report.findings[i], report.step_ns, inspector.shown_finding() == i)) {
      inspector.show_finding(i);
    }
    ImGui::PopID();
  }
  put_text("Each figure is how much shorter " + step +
               " gets in a replay with that fixed. Click a finding to see its cause.",
           app.theme.muted_text, Font::kSmall);
}

}  // namespace

void draw_findings(App& app, View& view, const timeline::Rect& area) {
  begin_page("findings", app, area);
  const bool wants_forms = app.session.comparison() == nullptr && app.session.can_compare_forms() &&
                           ImGui::Button("Compare unfused with fused");
  if (const analysis::Report* report = report_or_placeholder(app, view)) {
    put_findings(app, view, *report);
  }
  ImGui::End();
  if (wants_forms) app.session.compare_forms();
}

}  // namespace weft::gui
