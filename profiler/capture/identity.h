#pragma once

#include <string>

#include "profiler/spool/format.h"

namespace weft::capture {

/// A header that says who this process is: host, program, rank. The times are left to the caller.
spool::FileHeader describe_process();

}  // namespace weft::capture
