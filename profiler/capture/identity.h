#pragma once

#include <string>

#include "profiler/spool/format.h"

namespace weft::capture {

/// A header that says who this process is: host, program, rank. The times are left to the caller.
spool::FileHeader describe_process();

/// Empty if the file cannot be read.
std::string first_line(const char* path);

}  // namespace weft::capture
