#include "weft/annotations.h"

#include <nvtx3/nvToolsExtPayload.h>
#include <unistd.h>

#include <cstring>

#include "core/runtime/range.h"

namespace weft {
namespace {

// Recorded traces hold these bytes, so no field may move.
static_assert(offsetof(nvtx::Payload, bytes) == 16 && offsetof(nvtx::Payload, chunk) == 36 &&
              offsetof(nvtx::Payload, dtype) == 64 && offsetof(nvtx::Payload, reduce_op) == 80);

void register_payload_schema(nvtxDomainHandle_t handle) {
  using nvtx::Payload;
  const auto entry = [](std::uint64_t type, const char* name, std::size_t offset,
                        std::size_t length = 0) {
    return nvtxPayloadSchemaEntry_t{
        .type = type, .name = name, .arrayOrUnionDetail = length, .offset = offset};
  };
  const std::array entries = {
      entry(NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "communicator", offsetof(Payload, communicator)),
      entry(NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "sequence", offsetof(Payload, sequence)),
      entry(NVTX_PAYLOAD_ENTRY_TYPE_INT64, "bytes", offsetof(Payload, bytes)),
      entry(NVTX_PAYLOAD_ENTRY_TYPE_INT32, "rank", offsetof(Payload, rank)),
      entry(NVTX_PAYLOAD_ENTRY_TYPE_INT32, "ranks", offsetof(Payload, ranks)),
      entry(NVTX_PAYLOAD_ENTRY_TYPE_INT32, "peer", offsetof(Payload, peer)),
      entry(NVTX_PAYLOAD_ENTRY_TYPE_INT32, "chunk", offsetof(Payload, chunk)),
      entry(NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "op", offsetof(Payload, op), sizeof(Payload::op)),
      entry(NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "dtype", offsetof(Payload, dtype),
            sizeof(Payload::dtype)),
      entry(NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "reduce_op", offsetof(Payload, reduce_op),
            sizeof(Payload::reduce_op))};
  const nvtxPayloadSchemaAttr_t schema{.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID,
                                       .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                       .entries = entries.data(),
                                       .numEntries = entries.size(),
                                       .payloadStaticSize = sizeof(Payload),
                                       .schemaId = nvtx::kSchemaId};
  nvtxPayloadSchemaRegister(handle, &schema);
}

// Null if no tool listens.
nvtxDomainHandle_t domain() {
  static auto* const handle = [] {
    auto* const created = nvtxDomainCreateA(nvtx::kDomain);
    if (created == nullptr) return created;
    for (std::uint32_t category = 1; category < nvtx::kCategoryNames.size(); ++category) {
      nvtxDomainNameCategoryA(created, category, nvtx::kCategoryNames.at(category));
    }
    register_payload_schema(created);
    return created;
  }();
  if (handle == nullptr) core::maybe_annotating.store(false, std::memory_order_relaxed);
  return handle;
}

nvtxEventAttributes_t attributes_of(const char* name, nvtx::Category category) {
  // By category, the colours of weft's own timeline.
  constexpr std::array<std::uint32_t, 6> kArgb = {0,          0xFF999999, 0xFFE69F00,
                                                  0xFF0072B2, 0xFF009E73, 0xFFDDDDDD};
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = sizeof(attributes);
  attributes.category = static_cast<std::uint32_t>(category);
  attributes.colorType = NVTX_COLOR_ARGB;
  attributes.color = kArgb.at(attributes.category);
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  return attributes;
}

template <std::size_t kSize>
void set_text(std::array<char, kSize>& field, const char* text) {
  std::memcpy(field.data(), text, strnlen(text, kSize - 1));
}

template <typename Emit>
bool emit_with_payload(const core::CallInfo& call, const core::Piece& piece, Emit emit) {
  auto* const handle = domain();
  if (handle == nullptr) return false;
  nvtx::Payload payload{.communicator = call.communicator,
                        .sequence = call.sequence,
                        .bytes = piece.bytes,
                        .rank = call.rank,
                        .ranks = call.ranks,
                        .peer = piece.peer,
                        .chunk = piece.chunk};
  set_text(payload.op, name_of(call.op));
  if (call.dtype) set_text(payload.dtype, name_of(*call.dtype));
  if (call.reduce_op) set_text(payload.reduce_op, name_of(*call.reduce_op));
  const nvtxPayloadData_t data{nvtx::kSchemaId, sizeof(payload), &payload};
  auto attributes = attributes_of(
      piece.name, call.device == Device::kHost ? piece.category : nvtx::Category::kCall);
  attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
  attributes.reserved0 = 1;  // How many payloads.
  attributes.payload.ullValue = reinterpret_cast<std::uintptr_t>(&data);
  emit(handle, &attributes);
  return true;
}

}  // namespace

void set_annotations_enabled(bool enabled) {
  core::maybe_annotating.store(enabled, std::memory_order_relaxed);
}

void name_thread(const char* name) {
  nvtxNameOsThreadA(static_cast<std::uint32_t>(gettid()), name);
}

Annotation::Annotation(const char* name, nvtx::Category category)
    : pushed_(core::maybe_annotating.load(std::memory_order_relaxed) && domain() != nullptr) {
  if (!pushed_) return;
  const auto attributes = attributes_of(name, category);
  nvtxDomainRangePushEx(domain(), &attributes);
}

Annotation::~Annotation() {
  if (pushed_) nvtxDomainRangePop(domain());
}

namespace core {

std::atomic<bool> maybe_annotating = true;

bool Range::push(const CallInfo& call, const Piece& piece) {
  return emit_with_payload(call, piece, nvtxDomainRangePushEx);
}

void Range::pop() { nvtxDomainRangePop(domain()); }

void mark(const CallInfo& call, const std::string& text) {
  emit_with_payload(call, {text.c_str(), nvtx::Category::kCall, call.bytes, call.peer},
                    nvtxDomainMarkEx);
}

}  // namespace core
}  // namespace weft
