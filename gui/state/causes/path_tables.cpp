#include "gui/state/causes/path_tables.h"

#include "profiler/tables/critical_path.h"

namespace weft::gui {
namespace {

using PathSpan = std::span<const analysis::PathSegment>;

PathSpan segments_of_step(const analysis::CriticalPath& path, const model::Value& number) {
  auto end = path.segments.begin();
  for (const analysis::StepPath& step : path.steps) {
    const auto first = end;
    for (std::int64_t left_ns = step.length_ns; left_ns > 0; ++end)
      left_ns -= end->time.length_ns();
    if (tables::to_value(step.step) == number) return {first, end};
  }
  return {};
}

}  // namespace

void PathTables::choose(PathTable which) {
  constexpr std::array kMakers = {tables::path_names_table, tables::path_kinds_table,
                                  tables::path_ranks_table, tables::path_steps_table};
  const Document& document = view_->document();
  chosen_ = which;
  whole_ =
      kMakers.at(static_cast<std::size_t>(which))({document.analysis(), document.report()->path});
  sorted_ = SortedTable(whole_, which == PathTable::kSteps ? "" : "mean_ns");
  shown_row_.reset();
}

void PathTables::show_row(std::size_t row) {
  const analysis::Report& report = *view_->document().report();
  const auto cell = [&](std::string_view column) { return whole_[column].value(row); };
  const auto number = [&](std::string_view column) { return std::get<std::int64_t>(cell(column)); };
  const std::string kind = std::get<std::string>(cell("kind"));
  const std::int64_t start_ns = chosen_ == PathTable::kNames ? number("start_ns") : 0;
  const std::int64_t rank = chosen_ == PathTable::kRanks ? number("rank_index") : 0;
  const PathSpan segments = chosen_ == PathTable::kSteps
                                ? segments_of_step(report.path, cell("step"))
                                : PathSpan(report.path.segments);
  const analysis::PathSegment* longest = nullptr;
  for (const analysis::PathSegment& segment : segments) {
    if (chosen_ == PathTable::kNames && segment.time.start_ns - report.origin_ns != start_ns)
      continue;
    if (chosen_ == PathTable::kRanks && segment.rank != rank) continue;
    if (time_kind_name(segment.kind) != kind) continue;
    if (longest == nullptr || segment.time.length_ns() > longest->time.length_ns())
      longest = &segment;
  }
  shown_row_ = row;
  if (longest != nullptr) view_->show_segment(*longest, longest->time);
}

}  // namespace weft::gui
