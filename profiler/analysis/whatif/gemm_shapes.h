#pragma once

#include <map>

#include "profiler/analysis/whatif/rank_trace.h"

namespace weft::analysis::whatif {

/// What a trace says about one M x K by K x N product. Elements are 0 where it does not.
struct GemmFacts {
  double a_elems = 0;
  double b_elems = 0;
  double c_elems = 0;
  std::optional<double> b_bytes;   ///< From weft's own ranges.
  std::optional<double> sequence;  ///< Of the weft call that it is part of.
};

/// For each of `gemms`: from its own args, or those of the PyTorch operator that launched it.
std::map<EventId, GemmFacts> read_gemms(const RankTrace& rank, const std::vector<EventId>& gemms);

}  // namespace weft::analysis::whatif
