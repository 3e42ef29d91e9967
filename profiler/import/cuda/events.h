#pragma once

#include <string>
#include <string_view>

#include "storage/model/json_writer.h"
#include "storage/model/run.h"
#include "weft/nvtx_payload.h"

/// How a CUDA program's events become Kineto's, whether a spool or Nsight Systems kept them.
namespace weft::readers {

/// An open JSON object, which the functions below add to.
struct EventArgs : model::JsonWriter {
  EventArgs() { begin_object(); }
  /// Closes it. Empty if it has no members.
  std::string_view finish() { return end_object().text() == "{}" ? std::string_view() : text(); }
};

model::Track thread_track(std::int64_t process, std::int64_t thread, std::string_view program,
                          std::string_view name);
model::Track stream_track(std::int64_t process, std::int64_t device, std::int64_t stream,
                          std::string_view product);

/// What a program said of an NVTX range or mark.
struct NvtxTags {
  std::string_view text;
  std::string_view domain;
  std::int64_t category = 0;
  const std::string* category_name = nullptr;
};

struct EventLabel {
  std::string_view name;
  std::string_view category;
  model::Phase phase = model::Phase::kSlice;
};

/// Gives the event a category of weft's or Kineto's, and a part of its text as the name. What the
/// label has no place for goes to `args`.
EventLabel label_nvtx_event(const NvtxTags& tags, model::Phase phase, EventArgs& args);

/// The domain decides what a schema id means. A payload of an unknown schema is kept as hex.
/// Returns the fields if it is one of weft's own.
std::optional<nvtx::Payload> write_nvtx_payload(std::string_view domain, std::uint64_t schema,
                                                std::string_view payload, EventArgs& args);

}  // namespace weft::readers
