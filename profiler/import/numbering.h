#pragma once

#include "storage/model/run.h"

namespace weft::readers {

/// Turns what the files hold into the run's ranks: drops copies and processes that are no rank,
/// joins the captures of one process, tells jobs apart, and sorts by number. No two ranks share a
/// number afterwards.
void number_ranks(model::Run& run);

}  // namespace weft::readers
