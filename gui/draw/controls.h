#pragma once

#include <span>
#include <string>

#include "gui/draw/painter.h"

/// Widgets in weft's style. Each returns whether the user acted on it.
namespace weft::gui {

enum class Icon : std::uint8_t { kSidebar, kTheme, kHelp, kUp, kDown, kMore };

/// A button with no face until the pointer is on it.
bool flat_button(const char* label, const char* tip, bool enabled = true, float width = 0);
/// It stays lit while `is_on`. A flat one has no face otherwise.
bool toggle_button(const char* label, const char* tip, bool& is_on, const Theme& theme,
                   bool is_flat = false);
bool icon_button(Icon icon, const char* tip, const Theme& theme);
/// The button that Enter stands for.
bool main_button(const char* label, Color color = timeline::kComputeColor);
/// True on Enter.
bool text_box(const char* id, const char* hint, std::string& text, float width);
/// Returns the index of the name that was just picked, or -1.
int choice_box(const char* id, const char* shown, std::span<const char* const> names, float width);
/// A selectable line, with `text` cut to fit and `note` at the right. Neither is markup.
bool list_line(const std::string& text, const std::string& note, bool selected, const Theme& theme,
               float indent = 8);

void paint_icon(Icon icon, float middle_x, float middle_y, Color color);
Rect last_item_rect();

}  // namespace weft::gui
