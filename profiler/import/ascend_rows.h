#pragma once

#include "storage/model/run.h"

namespace weft::readers {

/// Ascend's trace_view.json gives NPU tasks no category. This gives them Kineto's, by their rows.
void categorise_ascend_rows(model::Run& run);

}  // namespace weft::readers
