#pragma once

#include <iosfwd>

#include "profiler/export/export.h"

namespace weft::writers {

/// Perfetto's protobuf of track events, with all ranks in one file.
void write_perfetto(const analysis::Analysis& analysis, const ExportOptions& options,
                    std::ostream& out);

}  // namespace weft::writers
