#pragma once

#include "gui/state/document.h"
#include "gui/state/sorted_table.h"
#include "profiler/tables/diff.h"

/// A table reads its document or its diff when it is shown, so that must outlive it. Those that
/// take a document need its report.
namespace weft::gui {

/// Rows are those of Collectives::matched. The most exposed come first.
SortedTable tabulate_collectives(const Document& document);
/// Rows are the collective's calls. The last to arrive comes first.
SortedTable tabulate_calls(const Document& document, std::uint32_t collective);

enum class KernelColumns : std::uint8_t { kFew, kAll };

/// Rows are those of `kernels`. The longest come first.
SortedTable tabulate_kernels(const Document& document, std::vector<analysis::KernelTotal> kernels,
                             KernelColumns which);

/// The figures of a diff, or the points of two sweeps.
SortedTable tabulate_figures(const analysis::Diff& diff);
/// Its collectives and kernels, the largest change first.
SortedTable tabulate_changes(const analysis::Diff& diff);

using tables::change_text;

}  // namespace weft::gui
