#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "storage/model/json_writer.h"

namespace weft::readers {

/// What a program said of an NVTX range or mark, as a spool or Nsight Systems kept it.
struct NvtxTags {
  std::string_view text;
  std::string_view domain;
  std::int64_t category = 0;
  const std::string* category_name = nullptr;
};

struct NvtxLabel {
  std::string_view name;  ///< Part of NvtxTags::text.
  std::string_view category;
};

/// Gives the event a category of weft's or Kineto's. What the label has no place for is added to
/// the open object in `args`.
NvtxLabel label_nvtx_event(const NvtxTags& tags, model::JsonWriter& args);

}  // namespace weft::readers
