#pragma once

#include "storage/model/run.h"

namespace weft::readers {

/// Marks a rank whose file gives it an order among its devices, but no number.
void leave_to_place(model::Rank& rank);

/// Takes that mark back.
void give_number(model::Rank& rank, std::optional<int> number);

/// Gives such ranks the free numbers, file after file. One that is alone in a file with a rank in
/// its name is left to that guess.
void number_by_place(model::Run& run);

}  // namespace weft::readers
