#pragma once

#include <string_view>
#include <unordered_map>

#include "profiler/import/spool_records.h"
#include "profiler/spool/format.h"
#include "storage/model/json_writer.h"

namespace weft::readers {

/// Adds the fields of an NVTX payload to an open JSON object. The domain decides what a schema id
/// means; a payload with an unknown schema is kept as hex.
void write_payload_args(model::JsonWriter& args, std::string_view domain, spool::PayloadType type,
                        std::string_view payload);

/// The payloads that ranges were given as they ended. An event's args are written when it begins,
/// so these are gathered beforehand.
class ClosingPayloads {
 public:
  explicit ClosingPayloads(const SpoolContents& contents);

  /// `opening` points to the Annotation, within `contents`, of a push or a start.
  void write_args(model::JsonWriter& args, std::string_view domain, const char* opening) const;

 private:
  std::unordered_map<const char*, SpoolCursor> closings_;
};

}  // namespace weft::readers
