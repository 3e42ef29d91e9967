#pragma once

#include "storage/sqlite/spill.h"

namespace weft::readers {

/// Turns what the files hold into the run's ranks: drops copies and processes that are no rank,
/// joins the captures of one process, tells jobs apart, and sorts by number. No two ranks share a
/// number afterwards.
void number_ranks(model::Run& run, store::Spill& spill);

/// For the ranks of several stored runs together: undoes what held only for each run alone.
void forget_numbering_of_parts(model::Run& run);

/// Release 0.1.0 stored several devices as one rank, and a second job or a copy without numbers.
/// This tells them apart. It drops nothing: a copy stays, but is not shown.
void correct_stored_ranks(model::Run& run);

}  // namespace weft::readers
