#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profiler/timeline/scene.h"

namespace weft::timeline {

/// A C++ signature's brief_name(). Other names stay whole, since the end of a Python frame's is its
/// function. Printable.
std::string short_name(std::string_view name);

/// `text`, with its middle cut out if it is wider than `width`. Empty if too little would be left.
std::string elide(std::string_view text, float width, Font font, const MeasureText& measure);

/// Breaks at spaces only. A word that is too long for a line loses its middle.
std::vector<std::string> wrap(std::string_view text, float width, Font font,
                              const MeasureText& measure);

/// As elide(), but namespaces go first.
std::string fit_name(std::string_view name, float width, const MeasureText& measure);

}  // namespace weft::timeline
