#include "profiler/import/cuda/events.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "profiler/import/files/byte_cursor.h"
#include "profiler/import/json/decimal.h"

namespace weft::readers {
namespace {

/// PyTorch ends its labels in ", seq = 3, op_id = 17", which would make each a name of its own.
std::string_view split_torch_label(std::string_view label, EventArgs& args) {
  std::size_t name_end = label.size();
  for (const std::string_view marker : {", seq = ", ", op_id = ", ", sizes = "}) {
    name_end = std::min(name_end, label.find(marker));
  }
  if (name_end == label.size()) return label;
  const std::string_view details = label.substr(name_end);
  const auto add_number = [&](std::string_view marker, std::string_view key) {
    const std::size_t at = details.find(marker);
    if (at == std::string_view::npos) return;
    const std::string_view rest = details.substr(at + marker.size());
    if (const auto number = scaled_integer(rest.substr(0, rest.find(',')))) {
      args.field(key, *number);
    }
  };
  add_number(", seq = ", "Sequence number");
  add_number(", op_id = ", "Record function id");
  if (const std::size_t sizes = details.find(", sizes = "); sizes != std::string_view::npos) {
    args.field("details", details.substr(sizes + 2));
  }
  return label.substr(0, name_end);
}

constexpr std::uint64_t kFirstNcclSchema = 1 << 24;
constexpr std::string_view kNcclReduceOp = "reduce_op";

/// From NCCL 2.25: the communicator's hash, a second 64-bit word in some, then 32-bit numbers.
/// From 2.18 to 2.24 there is no hash, and the sizes tell the two apart.
struct NcclLayout {
  std::uint64_t schema = 0;
  std::string_view op;  ///< If not empty, the second word is the size of the call's `count`.
  std::array<std::string_view, 5> numbers;
  bool has_parent = false;  ///< Then the second word is the parent's hash.

  std::size_t number_count() const {
    return static_cast<std::size_t>(std::find(numbers.begin(), numbers.end(), "") -
                                    numbers.begin());
  }
  std::size_t size_bytes() const {
    return 8 * (1 + (has_parent || !op.empty() ? 1 : 0) + (number_count() + 1) / 2);
  }
  std::size_t old_size_bytes() const {
    return op.empty() ? 4 * number_count() : size_bytes() - sizeof(std::uint64_t);
  }
};

constexpr std::array<std::string_view, 5> kNcclMember = {"ranks", "rank", "device"};
constexpr std::array<NcclLayout, 20> kNcclLayouts = {{
    {0, "", kNcclMember},  // CommInitRank
    {1, "", {"ranks"}},    // CommInitAll
    {2, "", kNcclMember},  // CommDestroy
    {3, "", kNcclMember},  // CommAbort
    {4, "all_gather", {}},
    {5, "all_reduce", {kNcclReduceOp}},
    {6, "broadcast", {"root"}},
    {7, "reduce_scatter", {kNcclReduceOp}},
    {8, "reduce", {"root", kNcclReduceOp}},
    {9, "send", {"peer"}},
    {10, "recv", {"peer"}},
    {11, "", kNcclMember},                                        // CommInitRankConfig
    {12, "", kNcclMember},                                        // CommInitRankScalable
    {13, "", {"ranks", "rank", "device", "color", "key"}, true},  // CommSplit
    {14, "", {}},                                                 // CommFinalize
    {15, "", {"ranks", "rank", "device", "excluded"}},            // CommShrink
    {16, "all_to_all", {}},
    {17, "gather", {"root"}},
    {18, "scatter", {"root"}},
    {19, "", kNcclMember},  // CommRevoke
}};

void write_nccl_number(EventArgs& args, std::string_view key, std::int64_t number) {
  // In the order of ncclRedOp_t. Larger numbers are operators that the program made.
  constexpr std::array<std::string_view, 5> kOps = {"sum", "prod", "max", "min", "avg"};
  if (key == kNcclReduceOp && number >= 0 && number < std::ssize(kOps)) {
    args.field(key, kOps.at(static_cast<std::size_t>(number)));
  } else {
    args.field(key, number);
  }
}

/// Adds nothing, and returns false, unless the schema is known and the payload has its size.
bool write_nccl_payload(EventArgs& args, std::uint64_t schema, std::string_view payload) {
  const auto* layout = std::find_if(kNcclLayouts.begin(), kNcclLayouts.end(), [&](const auto& one) {
    return kFirstNcclSchema + one.schema == schema;
  });
  if (layout == kNcclLayouts.end() || payload.empty()) return false;
  const bool is_old = !layout->has_parent && layout->old_size_bytes() == payload.size();
  if (!is_old && layout->size_bytes() != payload.size()) return false;

  ByteCursor fields(payload);
  const auto next_hash = [&] { return fmt::format("0x{:016x}", fields.take<std::uint64_t>()); };
  if (!is_old) args.field("communicator", next_hash());
  if (layout->has_parent) args.field("parent_communicator", next_hash());
  if (!layout->op.empty()) {
    args.field("op", layout->op).field("bytes", fields.take<std::uint64_t>());
  }
  for (std::size_t i = 0; i < layout->number_count(); ++i) {
    const bool is_swapped = is_old && layout->numbers == kNcclMember && i < 2;
    write_nccl_number(args, layout->numbers.at(is_swapped ? 1 - i : i),
                      fields.take<std::int32_t>());
  }
  return true;
}

nvtx::Payload write_weft_payload(EventArgs& args, std::string_view bytes) {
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
  return payload;
}

}  // namespace

model::Track thread_track(std::int64_t process, std::int64_t thread, std::string_view program,
                          std::string_view name) {
  return {.process_id = std::to_string(process),
          .thread_id = std::to_string(thread),
          .process_name = std::string(program),
          .thread_name = std::string(name),
          .process_order = process,
          .thread_order = thread == process ? 0 : thread};
}

model::Track stream_track(std::int64_t process, std::int64_t device, std::int64_t stream,
                          std::string_view product) {
  // Stream numbers start over in each process.
  return {.process_id = fmt::format("{}/{}", process, device),
          .thread_id = std::to_string(stream),
          .process_name = fmt::format("GPU {}{}{}", device, product.empty() ? "" : ": ", product),
          .thread_name = fmt::format("stream {}", stream),
          .process_order = process,
          .thread_order = stream};
}

EventLabel label_nvtx_event(const NvtxTags& tags, model::Phase phase, EventArgs& args) {
  if (tags.domain == nvtx::kDomain && tags.category > 0 &&
      tags.category < std::ssize(nvtx::kCategoryNames)) {
    return {tags.text, nvtx::kCategoryNames.at(static_cast<std::size_t>(tags.category)), phase};
  }
  const std::string_view name = split_torch_label(tags.text, args);
  if (!tags.domain.empty()) args.field("domain", tags.domain);
  if (tags.category_name != nullptr) {
    args.field("category", *tags.category_name);
  } else if (tags.category != 0) {
    args.field("category", tags.category);
  }
  return {name, name.starts_with("aten::") ? "cpu_op" : "user_annotation", phase};
}

std::optional<nvtx::Payload> write_nvtx_payload(std::string_view domain, std::uint64_t schema,
                                                std::string_view payload, EventArgs& args) {
  if (domain == nvtx::kDomain && schema == nvtx::kSchemaId)
    return write_weft_payload(args, payload);
  if (domain == "NCCL" && write_nccl_payload(args, schema, payload)) return std::nullopt;
  std::string hex;
  for (const char byte : payload) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  args.field("payload_schema", schema).field("payload_hex", hex);
  return std::nullopt;
}

}  // namespace weft::readers
