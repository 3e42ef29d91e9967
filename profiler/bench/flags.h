#pragma once

#include "profiler/job/flags.h"

namespace weft::bench {

/// The flags of `weft bench`, in the order of its help, with none given.
job::Flags make_flags(const std::string& op = "");

/// Throws Error(kInvalidArgument) for a flag of nccl-tests that has no meaning here.
void refuse_foreign_flags(const job::Flags& flags);

}  // namespace weft::bench
