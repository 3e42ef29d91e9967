#include "profiler/capture/nvtx_annotation.h"

#include <bit>

namespace weft::capture {
namespace {

/// By hand, since the C library's conversions follow the program's locale.
void append_utf8(std::string& out, std::uint32_t code) {
  if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) code = 0xFFFD;
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  int trailing = 1;
  if (code >= 0x800) trailing = code < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80 >> trailing) | (code >> (6 * trailing)));
  while (trailing-- > 0) out += static_cast<char>(0x80 | ((code >> (6 * trailing)) & 0x3F));
}

}  // namespace

std::string utf8(const wchar_t* text) {
  std::string out;
  for (; text != nullptr && *text != 0; ++text) append_utf8(out, std::bit_cast<char32_t>(*text));
  return out;
}

NvtxAnnotation::NvtxAnnotation(const nvtxEventAttributes_t* attributes) {
  if (attributes == nullptr) return;
  details_.category = attributes->category;
  if (details_.category != 0) fields_.has_details = 1;
  const nvtxMessageValue_t& message = attributes->message;
  switch (attributes->messageType) {
    case NVTX_MESSAGE_TYPE_REGISTERED:
      fields_.name = id_of(message.registered);
      break;
    case NVTX_MESSAGE_TYPE_ASCII:
      set_text(utf8(message.ascii));
      break;
    case NVTX_MESSAGE_TYPE_UNICODE:
      set_wide_text(message.unicode);
      break;
    default:
      break;
  }
  if (attributes->payloadType != NVTX_PAYLOAD_UNKNOWN) read_payload(*attributes);
}

void NvtxAnnotation::set_wide_text(const wchar_t* text) {
  converted_text_ = utf8(text);
  set_text(converted_text_);
}

void NvtxAnnotation::read_payload(const nvtxEventAttributes_t& attributes) {
  using spool::PayloadType;
  const auto& value = attributes.payload;
  switch (attributes.payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
      return set_payload(PayloadType::kUnsigned, value.ullValue);
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
      return set_payload(PayloadType::kUnsigned, value.uiValue);
    case NVTX_PAYLOAD_TYPE_INT64:
      return set_payload(PayloadType::kSigned, static_cast<std::uint64_t>(value.llValue));
    case NVTX_PAYLOAD_TYPE_INT32:
      return set_payload(PayloadType::kSigned, static_cast<std::uint64_t>(value.iValue));
    case NVTX_PAYLOAD_TYPE_DOUBLE:
      return set_payload(PayloadType::kReal, std::bit_cast<std::uint64_t>(value.dValue));
    case NVTX_PAYLOAD_TYPE_FLOAT:
      return set_payload(PayloadType::kReal, std::bit_cast<std::uint64_t>(double{value.fValue}));
    case NVTX_PAYLOAD_TYPE_EXT:
      return read_structured_payload(std::bit_cast<const nvtxPayloadData_t*>(value.ullValue));
    default:
      return;
  }
}

void NvtxAnnotation::read_structured_payload(const nvtxPayloadData_t* data) {
  // A size of SIZE_MAX asks the tool to work it out from a schema, which is not kept.
  if (data == nullptr || data->payload == nullptr || data->size == SIZE_MAX) return;
  set_payload(spool::PayloadType::kStructured, data->schemaId,
              {static_cast<const char*>(data->payload), data->size});
}

void NvtxAnnotation::set_payload(spool::PayloadType type, std::uint64_t word,
                                 std::string_view rest) {
  payload_word_ = word;
  payload_rest_ = within(spool::kMaxPayloadBytes, rest);
  fields_.has_details = 1;
  details_.payload_type = type;
  details_.payload_bytes = static_cast<std::uint16_t>(sizeof(word) + payload_rest_.size());
}

}  // namespace weft::capture
