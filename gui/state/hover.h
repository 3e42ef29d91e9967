#pragma once

#include <string>
#include <utility>
#include <vector>

#include "gui/state/view.h"

namespace weft::gui {

/// What a tooltip says, all printable.
struct Hover {
  std::string title;
  std::vector<std::pair<std::string, std::string>> facts;
};

/// An event's facts, or a strip's figures for the time in view. Other places have nothing to say.
std::optional<Hover> describe(const View& view, const timeline::Hit& hit);

}  // namespace weft::gui
