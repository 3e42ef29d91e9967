#include "gui/state/tables.h"

#include <fmt/format.h>

#include <cmath>

#include "profiler/analysis/words.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

using analysis::Call;
using analysis::Collective;
using Known = std::optional<double>;

template <typename FigureOf>
Known mean_over_calls(const analysis::Collectives& all, const Collective& collective,
                      const FigureOf& figure_of) {
  double sum = 0;
  for (const analysis::CallRef ref : collective.calls) {
    const Known figure = figure_of(all.call(ref));
    if (!figure) return std::nullopt;
    sum += *figure;
  }
  return sum / static_cast<double>(collective.calls.size());
}

/// The short name and the start of its template arguments, less their namespaces: many kernels
/// differ only in those.
std::string telling_name(std::string_view full) {
  constexpr std::size_t kMostArgumentBytes = 48;
  constexpr std::string_view kUnnamed = "(anonymous namespace)";
  std::string name = timeline::short_name(full);
  const std::size_t at = full.find(name + "<");
  if (at == std::string_view::npos) return name;
  std::string arguments;
  for (const char letter : full.substr(at + name.size())) {
    if (letter == ':') {
      if (arguments.ends_with(kUnnamed)) arguments.resize(arguments.size() - kUnnamed.size());
      // What ends in a bracket is a function, which tells what its lambda does.
      arguments.erase(arguments.find_last_of("<>(){}, ") + 1);
    } else if (arguments.size() < 2 * kMostArgumentBytes) {
      arguments += letter;
    } else {
      break;
    }
  }
  if (arguments.size() <= kMostArgumentBytes) return name + model::printable(arguments);
  return name + model::printable(arguments.substr(0, kMostArgumentBytes)) + "...";
}

std::string signed_duration(double ns) {
  return (ns < 0 ? "-" : "+") + duration_text(std::abs(ns));
}

template <typename ChangeOf>
void add_change_columns(std::vector<Column>& columns, const ChangeOf& change_of) {
  columns.push_back(
      duration_column("Before", [=](std::size_t row) { return change_of(row).before_ns; }));
  columns.push_back(
      duration_column("After", [=](std::size_t row) { return change_of(row).after_ns; }));
  columns.push_back(figure_column(
      "Change", 72, [=](std::size_t row) { return change_of(row).delta_ns(); }, signed_duration));
  columns.push_back({"%", 56, [=](std::size_t row) { return change_text(change_of(row)); },
                     [=](std::size_t row) { return change_of(row).pct(); }});
}

}  // namespace

SortedTable tabulate_collectives(const Document& document) {
  const analysis::Collectives* all = document.report()->collectives.get();
  const model::Run* run = &document.run;
  const std::int64_t origin_ns = document.landmarks().origin_ns;
  const auto at = [all](std::size_t row) -> const Collective& { return all->matched[row]; };
  const auto mean = [=](auto figure_of) {
    return [=](std::size_t row) { return mean_over_calls(*all, at(row), figure_of); };
  };
  const auto last_rank = [=](double index) {
    return analysis::rank_text(*run, static_cast<std::uint32_t>(index));
  };
  const auto issuer = [=](std::size_t row) {
    return model::printable(all->call(at(row).calls.front()).issuer);
  };
  SortedTable table(
      {text_column("Op", 0, [=](std::size_t row) { return op_name(at(row).op); }),
       duration_column("Start", [=](std::size_t row) { return at(row).time.start_ns - origin_ns; }),
       bytes_column("Size", [=](std::size_t row) { return at(row).bytes; }),
       count_column("Ranks", [=](std::size_t row) { return at(row).calls.size(); }),
       duration_column("Time", mean([](const Call& call) { return call.busy_ns; })),
       duration_column("Exposed", mean([](const Call& call) { return call.exposed_ns; })),
       duration_column("Wait", mean([](const Call& call) { return call.wait_ns; })),
       figure_column(
           "Last rank", 76, [=](std::size_t row) { return at(row).last_rank_index; }, last_rank),
       figure_column(
           "Bus b/w", 80, [=](std::size_t row) { return at(row).busbw_gbps; }, bandwidth_text),
       text_column("Issued by", 0, issuer)},
      all->matched.size());
  table.sort(5, true);
  return table;
}

SortedTable tabulate_calls(const Document& document, std::uint32_t collective) {
  const analysis::Collectives* all = document.report()->collectives.get();
  const Collective* whole = &all->matched[collective];
  const model::Run* run = &document.run;
  const auto at = [=](std::size_t row) -> const Call& { return all->call(whole->calls[row]); };
  const auto rank_of = [=](std::size_t row) { return whole->calls[row].rank_index; };
  const auto name = [=](std::size_t row) {
    return (whole->last_rank_index == rank_of(row) ? "(last)  " : "") +
           analysis::rank_text(*run, rank_of(row));
  };
  const auto arrival = [=](std::size_t row) {
    return at(row).time.start_ns + all->ranks[rank_of(row)].offset_at(at(row).time.end_ns) -
           whole->time.start_ns;
  };
  const auto transfer = [=](std::size_t row) {
    const Call& call = at(row);
    return call.wait_ns ? Known(call.busy_ns - *call.wait_ns) : std::nullopt;
  };
  SortedTable table(
      {{"Rank", 0, name, rank_of},
       figure_column("Arrives", 72, arrival, signed_duration),
       duration_column("Wait", [=](std::size_t row) { return at(row).wait_ns; }),
       duration_column("Transfer", transfer),
       duration_column("Exposed", [=](std::size_t row) { return at(row).exposed_ns; })},
      whole->calls.size());
  table.sort(1, true);
  return table;
}

SortedTable tabulate_kernels(const Document& document, std::vector<analysis::KernelTotal> kernels,
                             KernelColumns which) {
  const auto all = std::make_shared<const std::vector<analysis::KernelTotal>>(std::move(kernels));
  const model::LabelTable* labels = &document.run.labels;
  const auto at = [all](std::size_t row) { return (*all)[row]; };
  const auto exposed = [=](std::size_t row) {
    return at(row).work == analysis::Work::kCommunication ? Known(at(row).exposed_ns)
                                                          : std::nullopt;
  };
  std::vector<Column> columns = {
      text_column("Kernel", 0,
                  [=](std::size_t row) { return telling_name((*labels)[at(row).label].name); }),
      count_column("Calls", [=](std::size_t row) { return at(row).calls; }),
      duration_column("Total", [=](std::size_t row) { return at(row).total_ns; }),
      duration_column("Exposed", exposed)};
  if (which == KernelColumns::kAll) {
    columns.push_back(
        duration_column("Mean", [=](std::size_t row) { return at(row).total_ns / at(row).calls; }));
    columns.push_back(text_column(
        "Kind", 110, [=](std::size_t row) { return analysis::work_name(at(row).work); }));
  }
  SortedTable table(std::move(columns), all->size());
  table.sort(2, true);
  return table;
}

SortedTable tabulate_figures(const analysis::Diff& diff) {
  const analysis::Diff* all = &diff;
  std::vector<Column> columns;
  if (diff.points.empty()) {
    columns.push_back(text_column(
        diff.is_per_step ? "Per step" : "In all", 0,
        [=](std::size_t row) { return analysis::metric_text(all->figures[row].metric); }));
    add_change_columns(columns, [=](std::size_t row) { return all->figures[row].change; });
    return {std::move(columns), diff.figures.size()};
  }
  columns.push_back(text_column("Op", 0, [=](std::size_t row) {
    const analysis::SweepPoint& point = all->points[row].before;
    return model::printable(point.op + " " + point.variant);
  }));
  columns.push_back(
      bytes_column("Size", [=](std::size_t row) { return all->points[row].before.bytes; }));
  add_change_columns(columns, [=](std::size_t row) { return all->points[row].time(); });
  return {std::move(columns), diff.points.size()};
}

SortedTable tabulate_changes(const analysis::Diff& diff) {
  using Entry = std::pair<std::string, analysis::Change>;
  const auto all = std::make_shared<std::vector<Entry>>();
  for (const auto* list : {&diff.collectives, &diff.kernels}) {
    for (const analysis::UsageChange& usage : *list) {
      const std::string size = usage.bytes ? ", " + model::format_bytes(*usage.bytes) : "";
      all->emplace_back(telling_name(usage.name) + size, usage.total());
    }
  }
  std::stable_sort(all->begin(), all->end(), [](const Entry& a, const Entry& b) {
    return std::abs(a.second.delta_ns()) > std::abs(b.second.delta_ns());
  });
  std::vector<Column> columns = {
      text_column("Kernel or collective", 0, [=](std::size_t row) { return (*all)[row].first; })};
  add_change_columns(columns, [=](std::size_t row) { return (*all)[row].second; });
  return {std::move(columns), all->size()};
}

std::string change_text(const analysis::Change& change) {
  const std::optional<double> pct = change.pct();
  if (!pct) return "new";
  return fmt::format("{:+.{}f}%", *pct, std::abs(*pct) < 100 ? 1 : 0);
}

}  // namespace weft::gui
