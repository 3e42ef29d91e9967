#include <imgui.h>

#include <algorithm>

#include "gui/draw/controls.h"
#include "gui/panels/panels.h"
#include "profiler/export/export.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

constexpr float kDialogPadding = 20;
constexpr float kFieldColumn = 120;

void put_field_name(const char* name, const Theme& theme) {
  ImGui::AlignTextToFramePadding();
  put_text(name, theme.muted_text, Font::kBody, -1);
  ImGui::SameLine(kFieldColumn);
}

void draw_text_field(App& app, const char* name, const char* hint, std::string& text,
                     bool is_first = false) {
  put_field_name(name, app.theme);
  if (is_first && ImGui::IsWindowAppearing()) ImGui::SetKeyboardFocusHere();
  ImGui::PushID(name);
  if (text_box("##field", hint, text, -1)) {
    confirm_dialog(app);
    ImGui::SetKeyboardFocusHere(-1);
  }
  ImGui::PopID();
}

void draw_choice_field(const App& app, const char* name, std::span<const char* const> choices,
                       std::string& choice) {
  put_field_name(name, app.theme);
  ImGui::PushID(name);
  const int picked =
      choice_box("##field", choice.c_str(), choices, ImGui::GetContentRegionAvail().x);
  if (picked >= 0) choice = choices[picked];
  ImGui::PopID();
}

void draw_benchmark_form(App& app) {
  BenchForm& form = app.dialogs.bench_form;
  std::array<const char*, kBenchOps.size()> ops{};
  std::ranges::transform(kBenchOps, ops.begin(), model::op_name);
  draw_choice_field(app, "Operation", ops, form.op);
  if (form.takes_shape()) draw_text_field(app, "Shape M,N,K", "M may be FIRST:LAST", form.shape);
  if (form.takes_sizes()) {
    draw_text_field(app, "First size", "as in 4K", form.min_bytes);
    draw_text_field(app, "Last size", "as in 64M", form.max_bytes);
  }
  draw_text_field(app, "Ranks", "2", form.ranks);
  draw_choice_field(app, "Back end", kBenchBackends, form.backend);
  draw_text_field(app, "Link", "Full speed, or paced as in 500MB/s", form.link);
  draw_text_field(app, "Name", "The operation's", form.name);
  ImGui::Dummy({0, 2});
  put_text(model::printable(form.command_line()), app.theme.muted_text, Font::kSmall);
}

void draw_export_form(App& app) {
  ExportForm& form = app.dialogs.export_form;
  draw_text_field(app, "File", "timeline.svg", form.file, true);
  put_field_name("Format", app.theme);
  ImGui::BeginGroup();
  for (const writers::Format& format : writers::formats()) {
    if (list_line(format.use, format.suffix, form.suffix() == format.suffix, app.theme)) {
      form.set_suffix(format.suffix);
    }
  }
  ImGui::EndGroup();
  ImGui::Dummy({0, 2});
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {0, 0});
  put_field_name("Time", app.theme);
  if (ImGui::RadioButton("What is in view", !form.whole_run)) form.whole_run = false;
  ImGui::SameLine(0, 20);
  if (ImGui::RadioButton("The whole run", form.whole_run)) form.whole_run = true;
  ImGui::PopStyleVar();
}

void draw_rename_form(App& app) {
  draw_text_field(app, "New name", "", app.dialogs.new_name, true);
}

void draw_remove_question(App& app) {
  put_text(model::printable(app.dialogs.run + " will be removed from " +
                            app.runs.store.filename().string() + ". This cannot be undone."),
           app.theme.text);
}

struct DialogLook {
  const char* title;
  const char* action;  ///< Null if there is nothing to confirm.
  float width;
  void (*draw)(App&);
};

DialogLook look_of_dialog(const App& app) {
  switch (app.dialogs.shown) {
    case Dialog::kOpen:
      return {"Open a trace", "Open", 680, draw_file_chooser};
    case Dialog::kBenchmark:
      return {"Run a benchmark", "Run", 480, draw_benchmark_form};
    case Dialog::kExport:
      if (app.is_served()) return {"Export", "Download", 500, draw_export_form};
      return {"Export", app.dialogs.export_form.replaces_a_file() ? "Replace the file" : "Export",
              500, draw_export_form};
    case Dialog::kRename:
      return {"Rename the run", "Rename", 480, draw_rename_form};
    case Dialog::kRemove:
      return {"Remove the run?", "Remove", 440, draw_remove_question};
    default:
      return {"Keys and mouse", nullptr, 684, draw_help};
  }
}

/// ImGui's own dimming fades in over frames that an idle window does not draw.
void paint_dialog_backdrop(const Theme& theme) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const ImVec2 from = ImGui::GetWindowPos();
  const ImVec2 to = {from.x + ImGui::GetWindowWidth(), from.y + ImGui::GetWindowHeight()};
  list.PushClipRectFullScreen();
  list.AddRectFilled({0, 0}, ImGui::GetIO().DisplaySize, packed({0x0B0E12, 120}));
  list.AddRectFilled(from, to, ImGui::GetColorU32(ImGuiCol_PopupBg), 8);
  list.AddRect(from, to, packed(theme.grid), 8);
  list.PopClipRect();
}

void draw_dialog_buttons(App& app, const char* action) {
  const auto width_of = [](const char* label) {
    return ImGui::CalcTextSize(label).x + 2 * ImGui::GetStyle().FramePadding.x;
  };
  const char* leave = action != nullptr ? "Cancel" : "Close";
  ImGui::Dummy({0, 4});
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {16, 6});
  const float width = width_of(leave) + (action != nullptr ? width_of(action) + 8 : 0);
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + ImGui::GetContentRegionAvail().x - width);
  const bool destroys = app.dialogs.shown == Dialog::kRemove;
  if (ImGui::Button(leave)) show_dialog(app, Dialog::kNone);
  if (action != nullptr) {
    ImGui::SameLine(0, 8);
    if (main_button(action, destroys ? timeline::kExposedColor : timeline::kComputeColor)) {
      confirm_dialog(app);
    }
  }
  ImGui::PopStyleVar();
}

}  // namespace

void draw_dialog(App& app) {
  constexpr const char* kName = "dialog";
  const bool is_wanted = app.dialogs.shown != Dialog::kNone;
  if (is_wanted && !ImGui::IsPopupOpen(kName)) ImGui::OpenPopup(kName);
  if (!ImGui::IsPopupOpen(kName)) return;
  const DialogLook look = look_of_dialog(app);
  const ImVec2 screen = ImGui::GetIO().DisplaySize;
  const float width = std::min(look.width, screen.x - 4);
  ImGui::SetNextWindowPos({screen.x / 2, screen.y / 2}, ImGuiCond_Always, {0.5F, 0.5F});
  ImGui::SetNextWindowSizeConstraints({width, 0}, {width, screen.y - 16});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {kDialogPadding, kDialogPadding - 4});
  const bool is_open =
      ImGui::BeginPopupModal(kName, nullptr,
                             ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoMove |
                                 ImGuiWindowFlags_AlwaysAutoResize | ImGuiWindowFlags_NoBackground);
  ImGui::PopStyleVar();
  if (!is_open) return;
  if (is_wanted) {
    paint_dialog_backdrop(app.theme);
    put_text(look.title, app.theme.text, Font::kTitle);
    ImGui::Dummy({0, 2});
    look.draw(app);
    if (!app.dialogs.error.empty()) put_text(app.dialogs.error, app.theme.alert_text);
    draw_dialog_buttons(app, look.action);
  }
  if (app.dialogs.shown == Dialog::kNone) ImGui::CloseCurrentPopup();
  ImGui::EndPopup();
}

}  // namespace weft::gui
