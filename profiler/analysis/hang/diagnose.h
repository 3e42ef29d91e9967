#pragma once

#include "profiler/analysis/hang/diagnosis.h"
#include "profiler/calls/evidence.h"

namespace weft::hang {

/// Checks the ranks against each other (stopped_job), finds who waits for whom (wait_graph), and
/// blames the ranks at which the waits end (blame).
Diagnosis diagnose(calls::Evidence evidence);

}  // namespace weft::hang
