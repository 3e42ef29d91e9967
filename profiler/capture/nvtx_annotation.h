#pragma once

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "profiler/capture/thread_log.h"

namespace weft::capture {

/// NVTX's handles of domains and registered strings are string ids, never followed as pointers.
inline std::uint32_t id_of(const void* handle) {
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(handle));
}

/// Null gives an empty text.
inline std::string_view utf8(const char* text) { return text != nullptr ? text : ""; }
std::string utf8(const wchar_t* text);

/// The name, category and payload of an NVTX event, in the spool's terms. It points into the
/// caller's memory, and so lives only as long as the NVTX call.
class NvtxAnnotation {
 public:
  explicit NvtxAnnotation(const char* name) { set_text(utf8(name)); }
  explicit NvtxAnnotation(const wchar_t* name) { set_wide_text(name); }
  explicit NvtxAnnotation(const nvtxEventAttributes_t* attributes);
  explicit NvtxAnnotation(const nvtxPayloadData_t* payload) { read_structured_payload(payload); }
  NvtxAnnotation(const NvtxAnnotation&) = delete;
  NvtxAnnotation& operator=(const NvtxAnnotation&) = delete;
  ~NvtxAnnotation() = default;

  /// `id` is the string id of `name`.
  bool is_named(std::string_view name, std::uint32_t id) const {
    return fields_.name != 0 ? fields_.name == id : text_ == name;
  }

  /// `leading` is what the record type puts before its annotation.
  template <typename... Leading>
  void write(ThreadLog& log, spool::RecordType type, std::uint32_t domain,
             const Leading&... leading) const {
    if (fields_.has_details == 0 && sizeof...(leading) == 0) {
      log.write_or_repeat(type, domain, &fields_, text_);
    } else if (fields_.has_details == 0) {
      log.write(type, domain, leading..., fields_, text_);
    } else if (details_.payload_type == spool::PayloadType::kNone) {
      log.write(type, domain, leading..., fields_, details_, text_);
    } else {
      log.write(type, domain, leading..., fields_, details_, payload_word_, payload_rest_, text_);
    }
  }

 private:
  void set_text(std::string_view text) {
    text_ = within(spool::kMaxTextBytes, text);
    fields_.text_bytes = static_cast<std::uint16_t>(text_.size());
  }
  std::string_view within(std::size_t limit, std::string_view bytes) {
    if (bytes.size() > limit) fields_.shortened = 1;
    return bytes.substr(0, limit);
  }
  void set_wide_text(const wchar_t* text);
  void read_payload(const nvtxEventAttributes_t& attributes);
  void read_structured_payload(const nvtxPayloadData_t* data);
  void set_payload(spool::PayloadType type, std::uint64_t word, std::string_view rest = {});

  spool::Annotation fields_;
  spool::Details details_;
  std::string_view text_;
  std::uint64_t payload_word_ = 0;
  std::string_view payload_rest_;
  std::string converted_text_;
};

}  // namespace weft::capture
