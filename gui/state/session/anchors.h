#pragma once

#include "gui/state/document.h"
#include "storage/sqlite/run_info.h"

/// What to compare with what.
namespace weft::gui {

/// Two stretches of time whose starts are drawn one above the other.
struct Anchor {
  std::string name;
  analysis::Interval before;
  analysis::Interval after;
};

/// Steps pair up by number, or in order if the runs share no number. The whole runs come last.
std::vector<Anchor> pair_steps(const Document& before, const Document& after);

/// In a benchmark that traced both forms of a fused op: the unfused and the fused calls of each
/// size. None in any other run, or before the analysis.
std::vector<Anchor> pair_forms(const Document& document);

struct Counterpart {
  std::string name;
  bool is_unfused = false;
};

/// The stored run whose name differs from `name` only by "-unfused" for "-fused" or the reverse,
/// as the demo's do.
std::optional<Counterpart> find_counterpart(const std::string& name,
                                            const std::vector<store::RunInfo>& runs);

}  // namespace weft::gui
