#pragma once

#include "profiler/analysis/hang/diagnosis.h"
#include "storage/model/run.h"

namespace weft::hang {

/// Diagnoses a run of `weft record` as diagnose() does dumps. Throws Error(kBadInput) if the run
/// cannot show a hang: it has no calls of weft or NCCL, or only some of them.
Diagnosis diagnose_recorded(const model::Run& run);

/// Empty if the run has no fault, or cannot show one. It is quick for a run that ended cleanly.
std::optional<Diagnosis> diagnose_if_hung(const model::Run& run);

}  // namespace weft::hang
