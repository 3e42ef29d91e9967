#pragma once

#include <cstdint>
#include <string_view>

#include "storage/model/json_writer.h"

namespace weft::readers {

inline constexpr std::string_view kNcclDomain = "NCCL";

/// Adds the fields of one of NCCL's NVTX payloads to an open JSON object. Adds nothing, and returns
/// false, unless the schema is known and the payload has the size that goes with it.
bool write_nccl_payload(model::JsonWriter& args, std::uint64_t schema, std::string_view payload);

}  // namespace weft::readers
