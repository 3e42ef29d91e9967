#include "profiler/tables/critical_path.h"

#include <algorithm>
#include <map>

#include "profiler/analysis/words.h"
#include "profiler/tables/formats.h"
#include "profiler/tables/report.h"

namespace weft::tables {
namespace {

using enum Unit;
using analysis::KindTimes;
using analysis::PathSegment;
using analysis::TimeKind;

struct PathRow {
  TimeKind kind = TimeKind::kUnknown;
  std::int64_t time_ns = 0;
  std::uint32_t rank = 0;
  std::optional<std::int64_t> step{};
};

/// Adds a row like `place` for each kind that has time, the longest first.
void list_kinds(const KindTimes& times, PathRow place, std::vector<PathRow>& rows) {
  const std::ptrdiff_t first = std::ssize(rows);
  for (std::size_t kind = 0; kind < times.size(); ++kind) {
    place.kind = static_cast<TimeKind>(kind);
    place.time_ns = times[kind];
    if (place.time_ns > 0) rows.push_back(place);
  }
  std::ranges::stable_sort(rows.begin() + first, rows.end(), std::greater(), &PathRow::time_ns);
}

void add_path_step(const Rows<const PathRow&>& rows) {
  rows.add({"step", kId, "The step; none in a run without steps"}, &PathRow::step);
}

void add_path_time(const Rows<const PathRow&>& rows, Places places) {
  rows.add({"kind", kWord, "What sort of time it is"},
           [](auto& row) { return time_kind_name(row.kind); });
  rows.spell([](auto& row) { return kind_text(row.kind); });
  rows.add({"time_ns", kNs, "Its time on the path", places}, &PathRow::time_ns);
}

/// For rows that sum over the steps. People see the mean step's part.
void add_path_sum(Path path, const Rows<const PathRow&>& rows) {
  add_path_time(rows, kData);
  add_path_means(path, rows.part([](auto& row) { return row.time_ns; }));
}

struct NameRow : PathRow {
  std::optional<model::LabelId> label;
  std::vector<std::uint32_t> ranks;
  PathSegment longest;
};

std::vector<NameRow> merge_ranks(const std::vector<analysis::PathTotal>& totals) {
  std::map<std::pair<TimeKind, std::optional<model::LabelId>>, NameRow> named;
  for (const analysis::PathTotal& total : totals) {
    NameRow& row = named[{total.kind, total.label}];
    row.kind = total.kind;
    row.label = total.label;
    row.time_ns += total.time_ns;
    row.ranks.push_back(total.rank);
    if (total.longest.time.length_ns() > row.longest.time.length_ns()) row.longest = total.longest;
  }
  std::vector<NameRow> rows;
  for (auto& entry : named) {
    std::ranges::sort(entry.second.ranks);
    rows.push_back(std::move(entry.second));
  }
  std::ranges::stable_sort(rows, std::greater(), &NameRow::time_ns);
  return rows;
}

}  // namespace

std::string kind_text(TimeKind kind) {
  std::string text = time_kind_name(kind);
  std::ranges::replace(text, '_', ' ');
  return text;
}

void add_path_means(Path path, const Rows<std::int64_t>& times_ns) {
  times_ns.add({"mean_ns", kNs, "Its time in the mean step, or in all without steps", kEverywhere,
                path.step_count() > 0 ? "a step" : "time"},
               [=](std::int64_t ns) { return path.mean_ns(ns); });
  times_ns.add({"share_pct", kPercent, "Of the path's length"}, [=](std::int64_t ns) {
    return 100 * static_cast<double>(ns) / static_cast<double>(path.path.length_ns);
  });
}

Table path_table(Path path) {
  std::vector<PathRow> list;
  auto segment = path.path.segments.begin();
  for (const analysis::StepPath& step : path.path.steps) {
    std::map<std::uint32_t, KindTimes> ranks;
    for (std::int64_t left_ns = step.length_ns; left_ns > 0; ++segment) {
      ranks[segment->rank][static_cast<std::size_t>(segment->kind)] += segment->time.length_ns();
      left_ns -= segment->time.length_ns();
    }
    for (const auto& [rank, times] : ranks)
      list_kinds(times, {.rank = rank, .step = step.step}, list);
  }
  Table table;
  const auto rows = rows_of(table, std::move(list));
  add_path_step(rows);
  add_rank(path.analysis.run(), rows.part(&PathRow::rank), kEverywhere);
  add_path_time(rows, kEverywhere);
  return table;
}

Table path_kinds_table(Path path) {
  std::vector<PathRow> list;
  list_kinds(path.path.kinds, {}, list);
  Table table;
  add_path_sum(path, rows_of(table, std::move(list)));
  return table;
}

Table path_steps_table(Path path) {
  std::vector<PathRow> list;
  for (const analysis::StepPath& step : path.path.steps)
    list_kinds(step.kinds, {.step = step.step}, list);
  Table table;
  const auto rows = rows_of(table, std::move(list));
  add_path_step(rows);
  add_path_time(rows, kEverywhere);
  return table;
}

Table path_ranks_table(Path path) {
  std::vector<PathRow> list;
  for (std::uint32_t rank = 0; rank < path.path.ranks.size(); ++rank)
    list_kinds(path.path.ranks[rank], {.rank = rank}, list);
  Table table;
  const auto rows = rows_of(table, std::move(list));
  add_rank(path.analysis.run(), rows.part(&PathRow::rank), kEverywhere);
  add_path_sum(path, rows);
  return table;
}

Table path_names_table(Path path) {
  const model::Run& run = path.analysis.run();
  const std::int64_t origin_ns = path.analysis.origin_ns();
  Table table;
  const auto names = rows_of(table, merge_ranks(path.path.totals));
  names.add({"name", kName, "The work or the host's range, if one is recorded"},
            [&run](const NameRow& row) {
              return row.label ? std::optional<std::string>(run.labels[*row.label].name)
                               : std::nullopt;
            });
  add_path_sum(path, names.part([](const NameRow& row) -> const PathRow& { return row; }));
  names.add({"ranks", kIds, "The ranks on which the path runs through it", kEverywhere, "on"},
            [&run](auto& row) { return rank_numbers(run, row.ranks); });
  names.spell([&run](auto& row) { return analysis::ranks_text(run, row.ranks); });
  names.add({"start_ns", kMomentNs, "The start of its longest stretch", kData},
            [=](auto& row) { return row.longest.time.start_ns - origin_ns; });
  names.add({"end_ns", kMomentNs, "The end of that stretch", kData},
            [=](auto& row) { return row.longest.time.end_ns - origin_ns; });
  return table;
}

void write_path(model::JsonWriter& json, Path path) {
  constexpr std::size_t kMostNames = 20;  // A path can have thousands, which --table lists.
  json.field("length_ns", path.path.length_ns).field("step_count", path.step_count());
  write_rows(json.key("parts"), path_kinds_table(path));
  write_rows(json.key("steps"), path_steps_table(path));
  write_rows(json.key("ranks"), path_ranks_table(path));
  write_rows(json.key("names"), path_names_table(path).first(kMostNames));
}

}  // namespace weft::tables
