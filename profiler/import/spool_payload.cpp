#include "profiler/import/spool_payload.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "profiler/import/spool_nccl.h"
#include "profiler/import/spool_records.h"
#include "weft/nvtx_payload.h"

namespace weft::readers {
namespace {

void write_weft_payload(model::JsonWriter& args, std::string_view bytes) {
  nvtx::Payload payload;  // Another release may have written fewer fields, or more.
  std::memcpy(&payload, bytes.data(), std::min(bytes.size(), sizeof(payload)));
  const auto add_number = [&](std::string_view key, std::int64_t number) {
    if (number >= 0) args.field(key, number);
  };
  const auto add_text = [&](std::string_view key, std::string_view text) {
    if (!text.empty()) args.field(key, text);
  };
  add_text("op", field_text(payload.op));
  if (payload.communicator != 0) {
    args.field("communicator", fmt::format("0x{:016x}", payload.communicator));
  }
  if (payload.sequence != 0) args.field("sequence", payload.sequence);
  add_number("bytes", payload.bytes);
  add_number("rank", payload.rank);
  add_number("ranks", payload.ranks);
  add_number("peer", payload.peer);
  add_number("chunk", payload.chunk);
  add_text("dtype", field_text(payload.dtype));
  add_text("reduce_op", field_text(payload.reduce_op));
}

void write_structured_payload(model::JsonWriter& args, std::string_view domain,
                              SpoolCursor payload) {
  const auto schema = payload.take<std::uint64_t>();
  if (domain == nvtx::kDomain && schema == nvtx::kSchemaId) {
    write_weft_payload(args, payload.rest());
    return;
  }
  if (domain == kNcclDomain && write_nccl_payload(args, schema, payload.rest())) return;
  std::string hex;
  for (const char byte : payload.rest()) {
    hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  args.field("payload_schema", schema).field("payload_hex", hex);
}

}  // namespace

void write_payload_args(model::JsonWriter& args, std::string_view domain, spool::PayloadType type,
                        std::string_view payload) {
  SpoolCursor cursor(payload);
  switch (type) {
    case spool::PayloadType::kUnsigned:
      args.field("payload", cursor.take<std::uint64_t>());
      break;
    case spool::PayloadType::kSigned:
      args.field("payload", cursor.take<std::int64_t>());
      break;
    case spool::PayloadType::kReal:
      args.field("payload", cursor.take<double>());
      break;
    case spool::PayloadType::kStructured:
      write_structured_payload(args, domain, cursor);
      break;
    case spool::PayloadType::kNone:
      break;
  }
}

ClosingPayloads::ClosingPayloads(const SpoolContents& contents) {
  using spool::RecordType;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<const char*>> stacks;
  std::unordered_map<std::uint64_t, SpoolCursor> ends;
  contents.for_each_record([&](const auto& chunk, const SpoolRecord& record, SpoolCursor body) {
    if (record.type == RecordType::kEnd) {
      const auto range = body.take<std::uint64_t>();
      if (!body.rest().empty()) ends.emplace(range, body);
    } else if (record.type == RecordType::kPush) {
      stacks[{chunk.writer, record.domain}].push_back(body.rest().data());
    } else if (record.type == RecordType::kPop) {
      std::vector<const char*>& stack = stacks[{chunk.writer, record.domain}];
      if (stack.empty()) return;
      if (!body.rest().empty()) closings_.emplace(stack.back(), body);
      stack.pop_back();
    }
  });
  if (ends.empty()) return;
  // Another thread may have ended a range, so its start can come later in the file.
  contents.for_each_record([&](const auto& /*chunk*/, const auto& record, SpoolCursor body) {
    if (record.type != RecordType::kStart) return;
    const auto end = ends.find(body.take<std::uint64_t>());
    if (end != ends.end()) closings_.emplace(body.rest().data(), end->second);
  });
}

void ClosingPayloads::write_args(model::JsonWriter& args, std::string_view domain,
                                 const char* opening) const {
  const auto found = closings_.find(opening);
  if (found == closings_.end()) return;
  SpoolCursor body = found->second;
  const SpoolAnnotation annotation = take_annotation(body);
  write_payload_args(args, domain, annotation.details.payload_type, annotation.payload);
}

}  // namespace weft::readers
