#pragma once

#include <iosfwd>

#include "profiler/export/export.h"

namespace weft::writers {

/// A line for each event but flows. No cell is a formula to a spreadsheet.
void write_csv(const analysis::Analysis& analysis, const ExportOptions& options, std::ostream& out);

}  // namespace weft::writers
