#pragma once

#include <string_view>

#include "profiler/import/byte_source.h"
#include "profiler/import/input_files.h"
#include "storage/model/run.h"

namespace weft::readers {

bool is_weft_store(std::string_view first_bytes);
bool is_nsight_report(std::string_view first_bytes);

/// Reads an SQLite export of Nsight Systems. `source` is the unread content of `file`.
/// Throws NotATrace for any other database, and BadFile.
model::Run read_nsight_export(ByteSource& source, const InputFile& file);

/// Reads an .nsys-rep by way of `nsys export` and a temporary folder.
model::Run read_nsight_report(ByteSource& source, const InputFile& file);

}  // namespace weft::readers
