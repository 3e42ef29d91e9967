#pragma once

#include <cstdint>
#include <vector>

#include "profiler/import/execution_trace.h"
#include "profiler/replay/plan/draft.h"

namespace weft::replay {

/// A node's call in elements, but for its group.
RecordedCall recorded_call(const readers::CommArguments& arguments);

/// Each call of the trace once, in order and with its step and wait. For now Call::signature is an
/// index in trace.arguments.
std::vector<Call> find_trace_calls(const readers::ExecutionTrace& trace);

}  // namespace weft::replay
