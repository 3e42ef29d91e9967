// The functions that NVTX calls in a process whose NVTX_INJECTION64_PATH names this library.

#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <bit>
#include <type_traits>

#include "profiler/capture/gate.h"
#include "profiler/capture/nvtx_annotation.h"
#include "profiler/capture/recorder.h"

namespace weft::capture {
namespace {

using spool::RecordType;
using Domain = nvtxDomainHandle_t;
using Attributes = const nvtxEventAttributes_t*;
using Payloads = const nvtxPayloadData_t*;

std::atomic<bool> is_attached{false};
std::atomic<nvtxRangeId_t> ranges_started{0};
/// A started range may end on any thread, so its id carries what an OpenRange would.
constexpr nvtxRangeId_t kUnrecordedBit = nvtxRangeId_t{1} << 62;
constexpr nvtxRangeId_t kCaptureRangeBit = nvtxRangeId_t{1} << 61;

std::atomic<std::uint32_t> capture_range_id{0};  // Its name's string id; 0 if there is none.

OpenRange begin_range(const NvtxAnnotation& annotation) {
  if (!capture_is_bounded) return {.is_recorded = true};
  const std::uint32_t id = capture_range_id.load(std::memory_order_relaxed);
  const bool entered =
      id != 0 && annotation.is_named(capture_range_name(), id) && enter_capture_range();
  return {.is_recorded = capture_is_on(), .is_capture_range = entered};
}

// `Source` is Attributes, Payloads, or a narrow or wide text.
template <typename Source>
void on_mark(Domain domain, Source source) {
  ThreadLog& log = thread_log();
  if (capture_is_on()) NvtxAnnotation(source).write(log, RecordType::kMark, id_of(domain));
}

template <typename Source>
int on_push(Domain domain, Source source) {
  ThreadLog& log = thread_log();
  const NvtxAnnotation annotation(source);
  std::vector<OpenRange>& stack = log.stack(id_of(domain));
  stack.push_back(begin_range(annotation));
  if (stack.back().is_recorded) annotation.write(log, RecordType::kPush, id_of(domain));
  return static_cast<int>(stack.size()) - 1;
}

template <typename... Leading>
void end_range(ThreadLog& log, OpenRange range, RecordType type, Domain domain, Payloads payload,
               const Leading&... leading) {
  if (range.is_recorded && payload == nullptr) {
    sizeof...(leading) == 0 ? log.write_or_repeat(type, id_of(domain))
                            : log.write(type, id_of(domain), leading...);
  } else if (range.is_recorded) {
    NvtxAnnotation(payload).write(log, type, id_of(domain), leading...);
  }
  if (range.is_capture_range) leave_capture_range();
}

int on_pop_with(Domain domain, Payloads payloads, std::size_t count) {
  ThreadLog& log = thread_log();
  std::vector<OpenRange>& stack = log.stack(id_of(domain));
  const int level = static_cast<int>(stack.size()) - 1;
  // A pop with no push is recorded too, so that the reader can tell of it.
  const OpenRange range = level >= 0 ? stack.back() : OpenRange{.is_recorded = capture_is_on()};
  if (level >= 0) stack.pop_back();
  end_range(log, range, RecordType::kPop, domain, count > 0 ? payloads : nullptr);
  return level;
}

int on_pop(Domain domain) { return on_pop_with(domain, nullptr, 0); }

template <typename Source>
nvtxRangeId_t on_start(Domain domain, Source source) {
  ThreadLog& log = thread_log();
  const NvtxAnnotation annotation(source);
  const OpenRange range = begin_range(annotation);
  const nvtxRangeId_t id = (ranges_started.fetch_add(1, std::memory_order_relaxed) + 1) |
                           (range.is_recorded ? 0 : kUnrecordedBit) |
                           (range.is_capture_range ? kCaptureRangeBit : 0);
  if (range.is_recorded) annotation.write(log, RecordType::kStart, id_of(domain), id);
  return id;
}

void on_end_with(Domain domain, nvtxRangeId_t id, Payloads payloads, std::size_t count) {
  const OpenRange range{.is_recorded = id != 0 && (id & kUnrecordedBit) == 0,
                        .is_capture_range = (id & kCaptureRangeBit) != 0};
  end_range(thread_log(), range, RecordType::kEnd, domain, count > 0 ? payloads : nullptr, id);
}

void on_end(Domain domain, nvtxRangeId_t id) { on_end_with(domain, id, nullptr, 0); }

/// Makes a handler of one payload take a list of them, of which the first is kept.
template <auto Handler>
auto on_first_payload(Domain domain, Payloads payloads, std::size_t count) {
  return Handler(domain, count > 0 ? payloads : nullptr);
}

template <typename Char>
void on_name_thread(std::uint32_t thread_id, const Char* name) {
  name_thread(thread_id, utf8(name));
}

template <typename Char>
void on_name_category(Domain domain, std::uint32_t category, const Char* name) {
  name_category(id_of(domain), category, utf8(name));
}

template <typename Char>
Domain on_create_domain(const Char* name) {
  return std::bit_cast<Domain>(std::uintptr_t{string_id(utf8(name))});
}

template <typename Char>
nvtxStringHandle_t on_register_string(Domain /*domain*/, const Char* text) {
  return std::bit_cast<nvtxStringHandle_t>(std::uintptr_t{string_id(utf8(text))});
}

/// Wraps a handler for C callers. All it can throw is a lack of memory, which costs the event.
/// The handler is inlined whole, since programs make millions of these calls.
template <auto Handler, typename Result, typename... Arguments>
[[gnu::flatten]] Result shielded(Arguments... arguments) noexcept {
  try {
    if constexpr (std::is_invocable_v<decltype(Handler), Arguments...>) {
      return Handler(arguments...);
    } else {
      return Handler(nullptr, arguments...);  // The call is for the default domain.
    }
  } catch (const std::exception&) {
    return Result();
  }
}

/// The slots of one NVTX module, in one of the program's copies of NVTX.
class Slots {
 public:
  Slots(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table_, &size_) == 0) size_ = 0;
  }

  /// `Signature` is NVTX's own type for the slot, so a handler that does not fit fails to compile.
  template <typename Signature, auto Handler>
  void set(unsigned slot) const {
    if (slot >= size_ || table_[slot] == nullptr) return;
    const Signature function = shielded<Handler>;
    *table_[slot] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

#define WEFT_HANDLE(module, call, handler) \
  slots.set<nvtx##call##_impl_fntype, handler>(NVTX_CBID_##module##_##call)

void handle_plain_calls(const Slots& slots) {
  WEFT_HANDLE(CORE, MarkEx, on_mark<Attributes>);
  WEFT_HANDLE(CORE, MarkA, on_mark<const char*>);
  WEFT_HANDLE(CORE, MarkW, on_mark<const wchar_t*>);
  WEFT_HANDLE(CORE, RangeStartEx, on_start<Attributes>);
  WEFT_HANDLE(CORE, RangeStartA, on_start<const char*>);
  WEFT_HANDLE(CORE, RangeStartW, on_start<const wchar_t*>);
  WEFT_HANDLE(CORE, RangeEnd, on_end);
  WEFT_HANDLE(CORE, RangePushEx, on_push<Attributes>);
  WEFT_HANDLE(CORE, RangePushA, on_push<const char*>);
  WEFT_HANDLE(CORE, RangePushW, on_push<const wchar_t*>);
  WEFT_HANDLE(CORE, RangePop, on_pop);
  WEFT_HANDLE(CORE, NameCategoryA, on_name_category<char>);
  WEFT_HANDLE(CORE, NameCategoryW, on_name_category<wchar_t>);
  WEFT_HANDLE(CORE, NameOsThreadA, on_name_thread<char>);
  WEFT_HANDLE(CORE, NameOsThreadW, on_name_thread<wchar_t>);
}

void handle_domain_calls(const Slots& slots) {
  WEFT_HANDLE(CORE2, DomainMarkEx, on_mark<Attributes>);
  WEFT_HANDLE(CORE2, DomainRangeStartEx, on_start<Attributes>);
  WEFT_HANDLE(CORE2, DomainRangeEnd, on_end);
  WEFT_HANDLE(CORE2, DomainRangePushEx, on_push<Attributes>);
  WEFT_HANDLE(CORE2, DomainRangePop, on_pop);
  WEFT_HANDLE(CORE2, DomainNameCategoryA, on_name_category<char>);
  WEFT_HANDLE(CORE2, DomainNameCategoryW, on_name_category<wchar_t>);
  WEFT_HANDLE(CORE2, DomainRegisterStringA, on_register_string<char>);
  WEFT_HANDLE(CORE2, DomainRegisterStringW, on_register_string<wchar_t>);
  WEFT_HANDLE(CORE2, DomainCreateA, on_create_domain<char>);
  WEFT_HANDLE(CORE2, DomainCreateW, on_create_domain<wchar_t>);
}

#undef WEFT_HANDLE

int attach(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr || !start_recorder("nothing is captured")) return 0;
  if (!capture_range_name().empty()) capture_range_id = string_id(capture_range_name());
  handle_plain_calls(Slots(*callbacks, NVTX_CB_MODULE_CORE));
  handle_domain_calls(Slots(*callbacks, NVTX_CB_MODULE_CORE2));
  is_attached = true;
  return 1;
}

/// `Function` is the type of the NVTX call, so a handler that does not fit fails to compile.
template <typename Function, auto Handler>
void set_extension_slot(const nvtxExtModuleSegment_t& segment, std::size_t slot) {
  Function* const function = shielded<Handler>;
  if (slot < segment.slotCount) segment.functionSlots[slot] = std::bit_cast<intptr_t>(function);
}

#define WEFT_HANDLE(call, handler) \
  set_extension_slot<decltype(call), handler>(*module->segments, NVTX3EXT_CBID_##call)

/// NCCL pushes with the plain call and pops with this extension's, once it knows the communicator.
int attach_extension(nvtxExtModuleInfo_t* module) {
  const bool is_known = module->moduleId == NVTX_EXT_PAYLOAD_MODULEID &&
                        module->compatId >> 8 == NVTX_EXT_PAYLOAD_COMPATID >> 8;
  if (!is_attached || !is_known || module->segmentsCount == 0) return 0;
  WEFT_HANDLE(nvtxMarkPayload, on_first_payload<on_mark<Payloads>>);
  WEFT_HANDLE(nvtxRangePushPayload, on_first_payload<on_push<Payloads>>);
  WEFT_HANDLE(nvtxRangePopPayload, on_pop_with);
  WEFT_HANDLE(nvtxRangeStartPayload, on_first_payload<on_start<Payloads>>);
  WEFT_HANDLE(nvtxRangeEndPayload, on_end_with);
  return 1;
}

#undef WEFT_HANDLE

}  // namespace
}  // namespace weft::capture

/// Called once for each program or library that has NVTX compiled in. Returns 0 to decline.
// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks it up by this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_table) {
  return weft::capture::shielded<weft::capture::attach, int>(get_table);
}

/// Called after the above, once for each NVTX extension that a program or library uses.
// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks it up by this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtxExtension(
    nvtxExtModuleInfo_t* module) {
  return weft::capture::attach_extension(module);
}
