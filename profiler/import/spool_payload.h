#pragma once

#include <string_view>

#include "profiler/spool/format.h"
#include "storage/model/json_writer.h"

namespace weft::readers {

/// Adds the fields of an NVTX payload to an open JSON object. The domain decides what a schema id
/// means; a payload with an unknown schema is kept as hex.
void write_payload_args(model::JsonWriter& args, std::string_view domain, spool::PayloadType type,
                        std::string_view payload);

}  // namespace weft::readers
