#include <imgui.h>

#include "gui/draw/controls.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"

namespace weft::gui {
namespace {

void put_details_title(App& app, View& view, const Details& details) {
  constexpr float kButtonsWidth = 140;
  constexpr float kNarrowestForQuestion = 700;
  const float width = ImGui::GetContentRegionAvail().x;
  const char* question = width < kNarrowestForQuestion ? "Why?" : "Why did this start so late?";
  const float right =
      ImGui::GetCursorPosX() + width - kButtonsWidth - text_width(question, Font::kBody) - 24;
  ImGui::AlignTextToFramePadding();
  put_line(details.title, app.theme.text, Font::kBold, right * 0.6F);
  ImGui::SameLine();
  put_line(details.summary, app.theme.muted_text, Font::kBody, right - ImGui::GetCursorPosX() - 8);
  ImGui::SameLine(right);
  Why& why = app.session.inspector().why;
  toggle_button(question, "Walk back along what it waited for (Y)", why.is_asked, app.theme);
  ImGui::SameLine();
  if (ImGui::Button("Zoom to", {76, 0})) view.zoom_to_selection();
  ImGui::SameLine();
  if (ImGui::Button("Copy", {-1, 0})) ImGui::SetClipboardText(details.text().c_str());
}

void put_walk(App& app, const View& view) {
  Why& why = app.session.inspector().why;
  const Walk* walk = why.walk();
  if (walk == nullptr) {
    const std::string error = view.document().replay_error();
    if (!error.empty()) return put_sentences(error, app.theme.alert_text);
    return put_sentences("Working out what waits for what…", app.theme.muted_text);
  }
  put_sentences(walk->summary, app.theme.text);
  if (walk->lines.empty()) return;
  if (const auto line = put_table("walk", app, why.table(), why.shown_line())) why.show_line(*line);
}

void put_details(App& app, View& view, Details& details) {
  put_details_title(app, view, details);
  Why& why = app.session.inspector().why;
  if (why.walk() != nullptr || (why.is_asked && !view.selection().range))
    return put_walk(app, view);
  const bool has_table = details.table.size() > 0;
  const float width = ImGui::GetContentRegionAvail().x;
  ImGui::BeginChild("facts", {width * (has_table ? 0.42F : 0.5F), 0});
  put_facts(app, details.facts, ImGui::GetContentRegionAvail().x);
  if (has_table && !details.args.empty()) {
    put_text("Args", app.theme.text, Font::kBold);
    put_facts(app, details.args, ImGui::GetContentRegionAvail().x);
  }
  ImGui::EndChild();
  ImGui::SameLine();
  if (has_table) {
    Inspector& inspector = app.session.inspector();
    const char* name = view.selection().range ? "kernels in range" : "calls";
    if (const auto row = put_table(name, app, details.table, inspector.selected_details_row())) {
      inspector.show_details_row(*row);
    }
    return;
  }
  ImGui::BeginChild("args");
  put_facts(app, details.args, ImGui::GetContentRegionAvail().x);
  if (view.selection().event && details.args.empty()) put_text("No args.", app.theme.muted_text);
  ImGui::EndChild();
}

}  // namespace

void put_facts(const App& app, const Facts& facts, float width) {
  float name_width = 70;
  for (const auto& fact : facts)
    name_width = std::max(name_width, text_width(fact.first, Font::kBody));
  name_width = std::min(name_width, width / 2);
  const float value_x = ImGui::GetCursorPosX() + name_width + 12;
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {8, 3});
  for (const auto& [name, value] : facts) {
    put_line(name, app.theme.muted_text, Font::kBody, name_width + 1);
    ImGui::SameLine(value_x);
    put_line(value, app.theme.text, Font::kBody, width - name_width - 12);
  }
  ImGui::PopStyleVar();
}

void draw_details(App& app, View& view, const Rect& area) {
  begin_page("details", app, area);
  if (view.selection().empty()) {
    put_placeholder(app, "Nothing is selected",
                    "Click a slice for its args, or a collective for each rank's wait. Drag across "
                    "the timeline for the overlap and the top kernels of a range.");
  } else {
    put_details(app, view,
                app.session.inspector().details(ImGui::IsMouseDown(ImGuiMouseButton_Left)));
  }
  ImGui::End();
}

}  // namespace weft::gui
