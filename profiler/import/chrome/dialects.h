#pragma once

#include "storage/model/run.h"

/// Trace events from other writers than Kineto. Each function leaves any other run alone.
namespace weft::readers {

/// Makes a rank of each device of a JAX trace, and gives its work categories: Kineto's on a GPU,
/// and "xla:" and the hlo_category on a TPU. Returns whether it is one.
bool split_jax_devices(model::Run& run);

/// Ascend's trace_view.json gives NPU tasks no category. This gives them Kineto's, by their rows.
void categorise_ascend_rows(model::Run& run);

/// The top-level key in which `weft export` describes the run that a Chrome JSON file holds. The
/// JSON reader hands its value over as the rank attribute of the same name.
inline constexpr const char* kMergedRanksKey = "weft";

/// Gives a run from such a file its ranks, attributes and warnings back, and drops what the export
/// derived. Returns whether it is one. Throws BadFile.
bool split_merged_ranks(model::Run& run);

}  // namespace weft::readers
