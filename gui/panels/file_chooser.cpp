#include <imgui.h>

#include <algorithm>

#include "gui/draw/controls.h"
#include "gui/panels/panels.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

bool is_second_click() {
  return ImGui::IsItemHovered() && ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left);
}

void draw_recent_files(App& app) {
  put_text("Recent", app.theme.muted_text, Font::kSmall);
  for (const std::string& path : app.settings.recent) {
    ImGui::PushID(path.c_str());
    const std::string name = std::filesystem::path(path).filename().string();
    if (list_line(model::printable(name), "", false, app.theme, 4)) app.open(path);
    if (ImGui::IsItemHovered()) ImGui::SetTooltip("%s", model::printable(path).c_str());
    ImGui::PopID();
  }
}

void draw_folder_entries(App& app) {
  FileBrowser& browser = app.dialogs.browser;
  std::optional<FileBrowser::Entry> opened;
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(browser.entries().size()));
  while (clipper.Step()) {
    for (int i = clipper.DisplayStart; i < clipper.DisplayEnd; ++i) {
      const FileBrowser::Entry& entry = browser.entries()[i];
      const std::string name = entry.path.filename().string();
      if (list_line(model::printable(name) + (entry.is_folder ? "/" : ""),
                    entry.is_folder ? "folder" : model::format_bytes(entry.bytes),
                    browser.typed == name, app.theme)) {
        browser.typed = name;
      }
      if (is_second_click()) opened = entry;
    }
  }
  if (browser.entries().empty()) put_text("  This folder is empty.", app.theme.muted_text);
  if (!opened) return;
  if (!opened->is_folder) return app.open(opened->path);
  browser.enter(opened->path);
  ImGui::SetScrollY(0);
}

}  // namespace

void draw_file_chooser(App& app) {
  FileBrowser& browser = app.dialogs.browser;
  const Theme& theme = app.theme;
  const float height = std::clamp(ImGui::GetIO().DisplaySize.y - 300, 80.0F, 320.0F);
  if (!app.settings.recent.empty()) {
    ImGui::BeginChild("recent", {150, height + ImGui::GetFrameHeightWithSpacing()});
    draw_recent_files(app);
    ImGui::EndChild();
    ImGui::SameLine(0, 12);
  }
  ImGui::BeginGroup();
  if (icon_button(Icon::kUp, "The folder above", theme)) {
    browser.enter(browser.folder().parent_path());
  }
  ImGui::SameLine();
  ImGui::AlignTextToFramePadding();
  put_text(timeline::elide(model::printable(browser.folder().string()),
                           ImGui::GetContentRegionAvail().x, Font::kBold, text_width),
           theme.text, Font::kBold, -1);
  ImGui::PushStyleColor(ImGuiCol_ChildBg, packed(theme.idle));
  ImGui::BeginChild("entries", {0, height});
  ImGui::PopStyleColor();
  ImGui::Dummy({0, 0});
  draw_folder_entries(app);
  ImGui::EndChild();
  ImGui::EndGroup();
  if (ImGui::IsWindowAppearing()) ImGui::SetKeyboardFocusHere();
  if (text_box("##path", "Type a path, or leave this empty to open the whole folder", browser.typed,
               -1)) {
    confirm_dialog(app);
    ImGui::SetKeyboardFocusHere(-1);
  }
  if (!browser.problem().empty()) put_text(browser.problem(), theme.alert_text);
  put_text("A folder opens as the ranks of one run. Double-click one to look inside.",
           theme.muted_text, Font::kSmall);
}

}  // namespace weft::gui
