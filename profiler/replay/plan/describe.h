#pragma once

#include "profiler/replay/plan/plan.h"
#include "storage/model/json_writer.h"

namespace weft::replay {

/// What a dry run prints: groups, totals, the first calls and the assumptions.
std::string plan_text(const Plan& plan);

/// The same as one JSON object with every call. `wrong` and each `time_us` are null, and the
/// assumptions are its `warnings`, as in a replay's.
std::string plan_json(const Plan& plan);

/// These add members to an open object: all of a call's but `time_us`; `groups`.
void write_call_fields(model::JsonWriter& json, const Plan& plan, const PlannedCall& call);
void write_groups(model::JsonWriter& json, const Plan& plan);

}  // namespace weft::replay
