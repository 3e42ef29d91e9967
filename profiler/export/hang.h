#pragma once

#include "profiler/analysis/hang/diagnosis.h"
#include "profiler/export/export.h"

namespace weft::writers {

/// As check_export(), for the formats that a hang has: SVG, PNG and HTML.
void check_hang_export(const std::filesystem::path& output, const ExportOptions& options);

/// Writes the hang's picture, or a page with it and its tables. The file appears whole or not at
/// all.
void export_hang(const hang::Diagnosis& diagnosis, const std::filesystem::path& output,
                 const ExportOptions& options = {});

}  // namespace weft::writers
