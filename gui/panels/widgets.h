#pragma once

#include "gui/state/app.h"

/// What the dock's pages share. All of it draws into the current ImGui window.
namespace weft::gui {

/// End it with ImGui::End().
void begin_page(const char* name, const App& app, const timeline::Rect& area);

/// Stands in for a page's content: what is missing, and what would fill it.
void put_placeholder(const App& app, const std::string& title, const std::string& hint);

/// The view's report. If there is none, this says why.
const analysis::Report* report_or_placeholder(const App& app, const View& view);

/// One line, cut to `width`, with the whole text as a tooltip if that leaves some out.
void put_line(const std::string& text, timeline::Color color, timeline::Font font, float width);

/// Wrapped to `width`, or to the room that is left.
void put_sentences(const std::string& text, timeline::Color color, float width = 0);

/// What Report::step_ns measures: "step", or "run" where there are none.
const char* step_noun(const analysis::Report& report);

/// Wrapped, and with no meaning given to "%".
void put_tooltip(const App& app, const std::string& text);

/// Fills `width` and the rest of the window's height, and draws only the rows in sight. It scrolls
/// to `selected` when that changes. Returns the row that was clicked, if any.
std::optional<std::size_t> put_table(const char* name, const App& app, SortedTable& table,
                                     std::optional<std::size_t> selected, float width = 0);

}  // namespace weft::gui
