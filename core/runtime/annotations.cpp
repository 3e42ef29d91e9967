#include "weft/annotations.h"

#include <nvtx3/nvToolsExtPayload.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <vector>

#include "core/runtime/range.h"

namespace weft {
namespace {

// The bits of core::range_listeners. The first goes once it is known that no tool listens, and
// while annotations are silenced.
constexpr std::uint8_t kNvtxListens = 1;
constexpr std::uint8_t kObserverListens = 2;

std::atomic<RangeObserver> range_observer = nullptr;
thread_local std::vector<FinishedRange> observed_ranges;  // Those that are open.

bool listens(std::uint8_t listener) {
  return (core::range_listeners.load(std::memory_order_relaxed) & listener) != 0;
}

void set_listening(std::uint8_t listener, bool listening) {
  if (listening) {
    core::range_listeners |= listener;
  } else {
    core::range_listeners &= static_cast<std::uint8_t>(~listener);
  }
}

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
  if (handle == nullptr) set_listening(kNvtxListens, false);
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

nvtx::Payload payload_of(const core::CallInfo& call, const core::Piece& piece) {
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
  return payload;
}

nvtx::Category category_of(const core::CallInfo& call, const core::Piece& piece) {
  return call.device == Device::kHost ? piece.category : nvtx::Category::kCall;
}

std::int64_t ns_since_1970() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

FinishedRange range_from_now(const core::CallInfo& call, const core::Piece& piece) {
  const std::int64_t now_ns = ns_since_1970();
  return {piece.name, category_of(call, piece), payload_of(call, piece), now_ns, now_ns};
}

void tell_observer(const FinishedRange& range) {
  if (const RangeObserver observer = range_observer) observer(range);
}

template <typename Emit>
bool emit_with_payload(const core::CallInfo& call, const core::Piece& piece, Emit emit) {
  auto* const handle = domain();
  if (handle == nullptr) return false;
  const nvtx::Payload payload = payload_of(call, piece);
  const nvtxPayloadData_t data{nvtx::kSchemaId, sizeof(payload), &payload};
  auto attributes = attributes_of(piece.name, category_of(call, piece));
  attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
  attributes.reserved0 = 1;  // How many payloads.
  attributes.payload.ullValue = reinterpret_cast<std::uintptr_t>(&data);
  emit(handle, &attributes);
  return true;
}

}  // namespace

void set_annotations_enabled(bool enabled) { set_listening(kNvtxListens, enabled); }

void set_range_observer(RangeObserver observer) {
  range_observer = observer;
  set_listening(kObserverListens, observer != nullptr);
}

void name_thread(const char* name) {
  nvtxNameOsThreadA(static_cast<std::uint32_t>(syscall(SYS_gettid)), name);
}

Annotation::Annotation(const char* name, nvtx::Category category)
    : pushed_(listens(kNvtxListens) && domain() != nullptr) {
  if (!pushed_) return;
  const auto attributes = attributes_of(name, category);
  nvtxDomainRangePushEx(domain(), &attributes);
}

Annotation::~Annotation() {
  if (pushed_) nvtxDomainRangePop(domain());
}

namespace core {

std::atomic<std::uint8_t> range_listeners = kNvtxListens;

std::uint8_t Range::push(const CallInfo& call, const Piece& piece) {
  std::uint8_t told = 0;
  if (listens(kObserverListens)) {
    observed_ranges.push_back(range_from_now(call, piece));
    told |= kObserverListens;
  }
  if (listens(kNvtxListens) && emit_with_payload(call, piece, nvtxDomainRangePushEx)) {
    told |= kNvtxListens;
  }
  return told;
}

void Range::pop(std::uint8_t told) {
  if ((told & kNvtxListens) != 0) nvtxDomainRangePop(domain());
  if ((told & kObserverListens) == 0) return;
  observed_ranges.back().end_ns = ns_since_1970();
  tell_observer(observed_ranges.back());
  observed_ranges.pop_back();
}

void mark(const CallInfo& call, const std::string& text) {
  const Piece piece{text.c_str(), nvtx::Category::kCall, call.bytes, call.peer};
  emit_with_payload(call, piece, nvtxDomainMarkEx);
  if (listens(kObserverListens)) tell_observer(range_from_now(call, piece));
}

}  // namespace core
}  // namespace weft
