#pragma once

#include <iosfwd>

#include "profiler/export/export.h"

namespace weft::writers {

/// A self-contained picture whose text stays text. Its size follows the rows, not the events.
void write_svg(const model::Run& run, const ExportOptions& options, std::ostream& out);

}  // namespace weft::writers
