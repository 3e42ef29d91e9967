#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "profiler/tables/report.h"
#include "storage/sqlite/store.h"

/// A run is analysed as it is saved, so the store keeps what `weft report` prints with no options.
/// Only the program file that wrote it uses it: any other may have better rules.
namespace weft::source {

/// The table `saved_reports`, which is empty for a run without events.
store::DerivedTable saved_reports_table(tables::Results results);

struct SavedReport {
  std::string text;
  std::vector<model::Warning> warnings;
};

/// Nothing if `source` may be a path, or if the report has to be made again.
std::optional<SavedReport> find_saved_report(const std::string& source,
                                             const std::filesystem::path& store, bool as_json);

}  // namespace weft::source
