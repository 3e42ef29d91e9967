#pragma once

#include <iosfwd>

#include "profiler/export/export.h"

namespace weft::writers {

/// The report as one page with no script, which loads nothing. Its size is bounded, whatever the
/// numbers of ranks and events.
void write_html(const analysis::Analysis& analysis, const ExportOptions& options,
                std::ostream& out);

}  // namespace weft::writers
