// The functions that NVTX calls in a process whose NVTX_INJECTION64_PATH names this library.

#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <type_traits>

#include "profiler/capture/nvtx_annotation.h"
#include "profiler/capture/recorder.h"

namespace weft::capture {
namespace {

using spool::RecordType;
using Domain = nvtxDomainHandle_t;
using Attributes = const nvtxEventAttributes_t*;

std::atomic<nvtxRangeId_t> ranges_started{0};

// `Source` is Attributes or a narrow or wide text.
template <typename Source>
void on_mark(Domain domain, Source source) {
  NvtxAnnotation(source).write(thread_log(), RecordType::kMark, id_of(domain));
}

template <typename Source>
int on_push(Domain domain, Source source) {
  ThreadLog& log = thread_log();
  NvtxAnnotation(source).write(log, RecordType::kPush, id_of(domain));
  return log.depth(id_of(domain))++;
}

int on_pop(Domain domain) {
  ThreadLog& log = thread_log();
  log.write(RecordType::kPop, id_of(domain));
  int& depth = log.depth(id_of(domain));
  return depth > 0 ? --depth : -1;
}

template <typename Source>
nvtxRangeId_t on_start(Domain domain, Source source) {
  const nvtxRangeId_t range = ranges_started.fetch_add(1, std::memory_order_relaxed) + 1;
  NvtxAnnotation(source).write(thread_log(), RecordType::kStart, id_of(domain), range);
  return range;
}

void on_end(Domain domain, nvtxRangeId_t range) {
  if (range != 0) thread_log().write(RecordType::kEnd, id_of(domain), range);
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
template <auto Handler, typename Result, typename... Arguments>
Result shielded(Arguments... arguments) noexcept {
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
  const char* variable = std::getenv(spool::kFolderVariable);
  // Absolute, since the program may change its working folder.
  const std::unique_ptr<char, void (*)(void*)> folder(
      variable != nullptr ? realpath(variable, nullptr) : nullptr, std::free);
  if (!folder) {
    std::fprintf(stderr, "weft: nothing is captured: set %s to a folder that exists.\n",
                 spool::kFolderVariable);
    return 0;
  }
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  start_recorder(folder.get());
  handle_plain_calls(Slots(*callbacks, NVTX_CB_MODULE_CORE));
  handle_domain_calls(Slots(*callbacks, NVTX_CB_MODULE_CORE2));
  return 1;
}

}  // namespace
}  // namespace weft::capture

/// Called once for each program or library that has NVTX compiled in. Returns 0 to decline.
// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks it up by this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_table) {
  return weft::capture::shielded<weft::capture::attach, int>(get_table);
}
