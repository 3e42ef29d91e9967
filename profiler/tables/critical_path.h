#pragma once

#include "profiler/analysis/graph/critical_path.h"
#include "profiler/tables/table.h"
#include "storage/model/json_writer.h"

/// A critical path's tables, as traced or as predicted. The times of each add up to its length, and
/// none has a row without time.
namespace weft::tables {

/// Both must outlive the tables.
struct Path {
  const analysis::Analysis& analysis;
  const analysis::CriticalPath& path;

  /// How many whole steps it runs through. With 0 it is of the span.
  std::int64_t step_count() const {
    return path.steps.empty() || !path.steps[0].step ? 0 : std::ssize(path.steps);
  }
  /// A time that is summed over the path, as a mean over its steps.
  std::int64_t mean_ns(std::int64_t time_ns) const {
    return time_ns / std::max<std::int64_t>(step_count(), 1);
  }
};

/// For people: "data loading".
std::string kind_text(analysis::TimeKind kind);

/// The columns `mean_ns` and `share_pct`, for times that are summed over the path.
void add_path_means(Path path, const Rows<std::int64_t>& times_ns);

/// By step, rank and kind.
Table path_table(Path path);
/// By kind, the longest first.
Table path_kinds_table(Path path);
/// By step and kind.
Table path_steps_table(Path path);
/// By rank and kind.
Table path_ranks_table(Path path);
/// By name and kind, over all ranks, the longest first.
Table path_names_table(Path path);

/// The members of the object `critical_path`.
void write_path(model::JsonWriter& json, Path path);

}  // namespace weft::tables
