#pragma once

#include <iosfwd>

#include "profiler/export/export.h"

namespace weft::writers {

/// Chrome's trace event format, with all ranks in one file. Its key "weft" says which threads are
/// whose, so that profiler/import/merged_ranks.h can take it apart again.
void write_chrome_json(const analysis::Analysis& analysis, const ExportOptions& options,
                       std::ostream& out);

}  // namespace weft::writers
