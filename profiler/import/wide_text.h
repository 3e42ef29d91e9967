#pragma once

#include <memory>

#include "profiler/import/byte_source.h"

namespace weft::readers {

/// Converts JSON in UTF-16 or UTF-32 to UTF-8, with or without a byte order mark. Returns any
/// other source as it is.
std::unique_ptr<ByteSource> as_utf8(std::unique_ptr<ByteSource> source);

}  // namespace weft::readers
