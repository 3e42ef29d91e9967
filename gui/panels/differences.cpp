#include <fmt/format.h>
#include <imgui.h>

#include <cmath>

#include "gui/draw/controls.h"
#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

using timeline::Font;

void put_runs_to_compare(App& app) {
  put_placeholder(app, "Compare this run with another",
                  "The two are drawn one above the other on one scale, with what changed listed "
                  "here. For a trace that is not stored, use: weft view BEFORE --compare AFTER");
  if (app.session.can_compare_forms() && ImGui::Button("Compare unfused with fused"))
    app.session.compare_forms();
  for (const source::RunInfo& run : app.runs.all) {
    if (app.session.is_current(run)) continue;
    ImGui::PushID(static_cast<int>(run.id));
    if (list_line(model::printable(run.name), model::printable(run.created_utc), false, app.theme))
      app.session.compare_with(run.name);
    ImGui::PopID();
  }
}

void put_mismatches(const App& app, const analysis::Diff& diff) {
  constexpr std::size_t kMostLines = 2;
  std::string rest;
  for (std::size_t i = 0; i < diff.mismatches.size(); ++i) {
    const analysis::Mismatch& mismatch = diff.mismatches[i];
    const std::string text = model::printable(mismatch.message);
    if (i + 1 >= kMostLines && diff.mismatches.size() > kMostLines) {
      rest += text + " ";
      continue;
    }
    put_line(text, mismatch.forbids_verdict ? app.theme.alert_text : app.theme.muted_text,
             Font::kSmall, ImGui::GetContentRegionAvail().x);
  }
  if (!rest.empty())
    put_line(rest, app.theme.muted_text, Font::kSmall, ImGui::GetContentRegionAvail().x);
}

void put_differences(const App& app, Differences& differences, bool is_of_forms) {
  const timeline::Theme& theme = app.theme;
  const analysis::Outcome outcome = differences.diff.verdict;
  const timeline::Color good = timeline::mix(timeline::kCopyColor, theme.text, 0.2F);
  put_text(differences.verdict(),
           outcome == analysis::Outcome::kFaster ? good
           : outcome == analysis::Outcome::kSame ? theme.text
                                                 : theme.alert_text,
           Font::kBold);
  ImGui::SameLine();
  put_line(differences.headline(), theme.text, Font::kBody, ImGui::GetContentRegionAvail().x);
  if (is_of_forms)
    put_text(
        "A step here is all the traced calls of one size. Plots has the speed-up from the timed "
        "calls.",
        theme.muted_text, Font::kSmall);
  put_mismatches(app, differences.diff);
  const bool has_changes = differences.changes.size() > 0;
  const float width = has_changes ? std::floor(ImGui::GetContentRegionAvail().x * 0.47F) : 0;
  const char* name = differences.diff.points.empty() ? "figures" : "points";
  put_table(name, app, differences.figures, std::nullopt, width);
  if (!has_changes) return;
  ImGui::SameLine();
  put_table("changes", app, differences.changes, std::nullopt);
}

}  // namespace

void draw_differences(App& app, View& /*view*/, const timeline::Rect& area) {
  begin_page("differences", app, area);
  Comparison* comparison = app.session.comparison();
  if (const Loader* loader = app.session.other_loader()) {
    const Loader::Status status = loader->status();
    put_placeholder(app, "Opening the other run...",
                    fmt::format("{}, {:.0f}%. Esc cancels.", model::printable(status.activity),
                                status.fraction * 100));
  } else if (comparison == nullptr) {
    put_runs_to_compare(app);
  } else if (Differences* differences = comparison->differences()) {
    put_differences(app, *differences, comparison->is_within_one_run());
  } else if (comparison->is_busy()) {
    put_placeholder(app, "Comparing...", "The timelines work meanwhile.");
  } else {
    put_placeholder(app, "These runs could not be compared", comparison->error());
  }
  ImGui::End();
}

}  // namespace weft::gui
