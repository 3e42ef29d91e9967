#include "gui/state/tables.h"

#include <algorithm>

#include "profiler/tables/report.h"

namespace weft::gui {

SortedTable tabulate_collectives(const Document& document) {
  return SortedTable(tables::collectives_table({document.analysis(), *document.report()}),
                     "exposed_ns");
}

SortedTable tabulate_calls(const Document& document, std::uint32_t collective) {
  const tables::Results results{document.analysis(), *document.report()};
  return SortedTable(calls_table(results, {&results.collectives.matched[collective], 1}),
                     "arrives_ns");
}

SortedTable tabulate_kernels(const Document& document, std::vector<analysis::KernelTotal> kernels,
                             KernelColumns which) {
  tables::Table table = tables::kernels_table(document.run, std::move(kernels));
  if (which == KernelColumns::kFew) table = table.only({"name", "calls", "total_ns", "exposed_ns"});
  return SortedTable(table, "total_ns");
}

SortedTable tabulate_figures(const analysis::Diff& diff) {
  return SortedTable(diff.points.empty() ? tables::figure_changes_table(diff)
                                         : tables::point_changes_table(diff));
}

SortedTable tabulate_changes(const analysis::Diff& diff) {
  std::vector<analysis::UsageChange> all = diff.collectives;
  all.insert(all.end(), diff.kernels.begin(), diff.kernels.end());
  std::ranges::stable_sort(all, std::greater(),
                           [](auto& row) { return std::abs(row.total().delta_ns()); });
  tables::Table table = tables::kernel_changes_table(std::move(all));
  table["name"].title = "kernel or collective";
  return SortedTable(table);
}

}  // namespace weft::gui
