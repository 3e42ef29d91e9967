#include "profiler/analysis/findings/finding.h"

namespace weft::analysis {

const char* certainty_name(Certainty certainty) {
  if (certainty == Certainty::kObserved) return "observed";
  return certainty == Certainty::kInferred ? "inferred" : "predicted";
}

}  // namespace weft::analysis
